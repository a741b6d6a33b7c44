//! Checks a model that was read from outside, so that nothing it says can index out of bounds.

use super::Parts;
use crate::features::{Binning, Feature, MAX_BINS};
use crate::kernel::route::Rule;
use crate::loss::Link;
use crate::tree::Tree;

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Says what is wrong with a model, if anything.
pub fn validate(parts: &Parts) -> Result<(), String> {
    let outputs = parts.baseline.len();
    let consistent = match (parts.link, parts.classes.as_ref().map(|classes| classes.len())) {
        (Link::Identity, None) | (Link::Logit, Some(2)) => outputs == 1,
        (Link::Softmax, Some(classes @ 2..=super::targets::MAX_CLASSES)) => outputs == classes,
        _ => false,
    };
    require(consistent, "its link, classes and baseline do not agree")?;
    require(!parts.schema.fields().is_empty(), "it has no columns")?;
    require(parts.features.is_sorted_by_key(|feature| feature.column), "its features are out of order")?;
    for (at, feature) in parts.features.iter().enumerate() {
        validate_feature(feature, parts).map_err(|problem| format!("feature {at} {problem}"))?;
    }
    for (at, tree) in parts.rounds.iter().flatten().enumerate() {
        validate_tree(tree, parts).map_err(|problem| format!("tree {at} {problem}"))?;
    }
    Ok(())
}

fn validate_feature(feature: &Feature, parts: &Parts) -> Result<(), &'static str> {
    require(feature.column < parts.schema.fields().len(), "names a column that is not there")?;
    require(feature.bins() <= MAX_BINS + 1, "has too many bins")?;
    match &feature.binning {
        Binning::Cuts(cuts) => require(cuts.is_sorted_by(|a, b| a < b), "has cuts that do not ascend"),
        Binning::Levels(_) => Ok(()),
    }
}

fn validate_tree(tree: &Tree, parts: &Parts) -> Result<(), &'static str> {
    let leaves = tree.leaves();
    let complete = [tree.gains.len() + 1, tree.rows.len(), tree.hessians.len()] == [leaves; 3];
    require(complete && tree.width() > 0 && tree.values.len().is_multiple_of(leaves), "has lists of unequal lengths")?;
    require(
        tree.first_output.saturating_add(tree.width()) <= parts.baseline.len(),
        "adds to an output that is not there",
    )?;
    for (index, split) in tree.splits.iter().enumerate() {
        require(split.leaf as usize <= index, "splits a leaf before it is made")?;
        let feature = parts.features.get(split.feature as usize).ok_or("splits on a feature that is not there")?;
        let fits = match (&split.rule, &feature.binning) {
            (Rule::Above(bin), Binning::Cuts(cuts)) => usize::from(*bin) <= cuts.len(),
            (Rule::AboveOrMissing(bin), Binning::Cuts(cuts)) => (1..=cuts.len()).contains(&usize::from(*bin)),
            (Rule::Among(set), Binning::Levels(levels)) => set.iter().all(|bin| usize::from(bin) <= levels.len()),
            _ => false,
        };
        require(fits, "has a split that does not fit its feature")?;
    }
    Ok(())
}
