//! Checks a model that was read from outside, so that nothing it says can index out of bounds.

use super::classes::MAX_CLASSES;
use super::{Combination, Members, Parts, Resumable, Vote, Voter};
use crate::features::{Binning, Feature, Formula, MAX_BINS, Means};
use crate::kernel::rule::Rule;
use crate::linear::{Term, Value};
use crate::loss::{Goal, Link};
use crate::tree::Tree;

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Says what is wrong with a model that has so many custom members, if anything.
pub fn validate(parts: &Parts, custom_members: usize) -> Result<(), String> {
    let (outputs, classes) = (parts.baseline.len(), parts.classes.as_ref().map_or(0, |classes| classes.len()));
    let consistent = match (&parts.goal, parts.link, classes) {
        (Goal::Class, Link::Logit | Link::Probability, 2) => outputs == 1,
        (Goal::Class, Link::Softmax | Link::Probability | Link::Sigmoid, 3..=MAX_CLASSES) => outputs == classes,
        (Goal::Class, ..) | (_, Link::Logit | Link::Softmax | Link::Probability, _) => false,
        _ if parts.classes.is_some() => false,
        (Goal::Quantiles(levels), link, _) => {
            outputs > 0 && (levels.len() == outputs || (levels.len() == 1 && link != Link::Sorted))
        }
        (Goal::Order | Goal::Hazard | Goal::Lifetime, ..) => outputs == 1,
        _ => outputs > 0,
    };
    require(consistent, "its goal, link, classes and baseline do not agree")?;
    require(
        parts.calibration.as_ref().is_none_or(|calibration| calibration.fits(&parts.goal, outputs)),
        "its calibration does not fit it",
    )?;
    let is_sum = parts.combination == Combination::Sum;
    require(is_sum || (!parts.takes_offset && parts.bases.is_empty()), "it has offsets or bases, but is no sum")?;
    for base in parts.bases.iter().map(|base| &base.0.parts) {
        let has_its_columns =
            base.schema.fields().len() == parts.schema.fields().len() && base.schema.names() == parts.schema.names();
        require(
            has_its_columns && base.baseline.len() == outputs && base.bases.is_empty() && !base.takes_offset,
            "a base does not fit it",
        )?;
        validate(base, 0)?;
    }
    require(
        parts.training.standing.is_none_or(|standing| standing.is_sound()),
        "its record of rounds is at odds with itself",
    )?;
    require(!parts.schema.fields().is_empty(), "it has no columns")?;
    if let Combination::Mean(weights) | Combination::Median(weights) = &parts.combination {
        require(
            weights.len() == parts.members.rounds() && weights.iter().all(|&weight| weight > 0.0),
            "its rounds' weights are wrong",
        )?;
    }
    let is_one_number = classes == 0 && outputs == 1;
    require(
        is_one_number || !matches!(parts.combination, Combination::Median(_)),
        "it takes a median of more than a number",
    )?;
    match &parts.members {
        Members::Trees { features, rounds } => {
            require(features.is_sorted_by_key(|feature| feature.column), "its features are out of order")?;
            for (at, feature) in features.iter().enumerate() {
                validate_feature(feature, parts).map_err(|problem| format!("feature {at} {problem}"))?;
            }
            for (at, tree) in rounds.iter().flatten().enumerate() {
                validate_tree(tree, features, outputs).map_err(|problem| format!("tree {at} {problem}"))?;
            }
        }
        Members::Linear { terms, means, rounds, progress, .. } => {
            require([0, terms.len()].contains(&means.len()), "it has the wrong number of means")?;
            validate_terms(terms, parts)?;
            for voter in rounds.iter().flatten() {
                let weights = &voter.function.weights;
                require(
                    !weights.is_empty() && weights.iter().all(|weights| weights.len() == 1 + terms.len()),
                    "it has the wrong number of weights",
                )?;
                require(voter.function.link != Link::Logit || weights.len() == 1, "a member's link does not fit it")?;
                validate_voter(voter, voter.outputs(), outputs)?;
            }
            if let Some(Resumable { memory, unit_weight }) = progress {
                let widths = rounds.iter().map(|round| round.iter().map(|voter| voter.function.weights.len()));
                let is_alone = rounds.len() == 1 && widths.flatten().eq([outputs]);
                require(
                    is_alone && memory.has_shape(outputs, 1 + terms.len()) && *unit_weight > 0.0,
                    "its record of progress does not fit it",
                )?;
            }
        }
        Members::Custom { rounds } => {
            for voter in rounds.iter().flatten() {
                require(voter.function < custom_members, "it lacks the members that a user's own estimator fitted")?;
                validate_voter(voter, Vote::outputs(parts.member_classes().max(1)), outputs)?;
            }
        }
    }
    Ok(())
}

fn validate_terms(terms: &[Term], parts: &Parts) -> Result<(), &'static str> {
    let fields = parts.schema.fields();
    let fits = |term: &Term| {
        fields.get(term.column).is_some_and(|field| field.categorical == matches!(term.value, Value::Level(_)))
    };
    require(terms.iter().all(fits), "a term does not fit its column")?;
    require(terms.is_sorted_by_key(|term| !matches!(term.value, Value::Centred(_))), "its terms are out of order")
}

fn validate_voter<F>(voter: &Voter<F>, width: usize, outputs: usize) -> Result<(), &'static str> {
    require(voter.first_output.saturating_add(width) <= outputs, "a member adds to an output that is not there")
}

fn validate_feature(feature: &Feature, parts: &Parts) -> Result<(), &'static str> {
    let fields = parts.schema.fields();
    require(feature.columns().all(|column| column < fields.len()), "names a column that is not there")?;
    if let Some(formula) = &feature.formula {
        let fits = |column: usize| fields[column].categorical == formula.levels().is_some();
        require(
            !feature.is_categorical() && feature.columns().all(fits),
            "has a formula that does not fit its columns",
        )?;
    }
    if let Some(Formula::Statistic { other, means }) = &feature.formula {
        let Means { levels: [xs, ys], keys, values } = &**means;
        let has_keys = keys.len() == values.len() && u32::try_from((xs.len() + 1) * (ys.len() + 1)).is_ok();
        require(has_keys && (other.is_some() || ys.is_empty()), "has a statistic whose lists do not agree")?;
    }
    require(feature.bins() <= MAX_BINS + 1, "has too many bins")?;
    match &feature.binning {
        Binning::Cuts(cuts) => require(cuts.is_sorted_by(|a, b| a < b), "has cuts that do not ascend"),
        Binning::Levels(_) | Binning::Groups(_) => Ok(()),
    }
}

fn validate_tree(tree: &Tree, features: &[Feature], outputs: usize) -> Result<(), &'static str> {
    let leaves = tree.leaves();
    let complete = [tree.gains.len() + 1, tree.rows.len(), tree.hessians.len()] == [leaves; 3];
    require(complete && tree.width() > 0 && tree.values.len().is_multiple_of(leaves), "has lists of unequal lengths")?;
    require(tree.first_output.saturating_add(tree.width()) <= outputs, "adds to an output that is not there")?;
    for (index, split) in tree.splits.iter().enumerate() {
        require(split.leaf as usize <= index, "splits a leaf before it is made")?;
        let feature = features.get(split.feature as usize).ok_or("splits on a feature that is not there")?;
        let fits = match (&split.rule, &feature.binning) {
            (Rule::Above(bin), Binning::Cuts(cuts)) => usize::from(*bin) <= cuts.len(),
            (Rule::AboveOrMissing(bin), Binning::Cuts(cuts)) => (1..=cuts.len()).contains(&usize::from(*bin)),
            (Rule::Among(set), _) if feature.is_categorical() => {
                set.iter().all(|bin| usize::from(bin) < feature.bins())
            }
            _ => false,
        };
        require(fits, "has a split that does not fit its feature")?;
    }
    Ok(())
}
