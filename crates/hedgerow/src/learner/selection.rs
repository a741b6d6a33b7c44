//! Improves the usual recipe by audition: first its trees and their rate, and then its derived features.

use std::cmp::Reverse;
use std::time::Instant;

use super::audition::{self, Audition, Hearing};
use super::course::Course;
use super::holdout;
use super::ideas::{Idea, Prospects, times_of};
use super::job::Binned;
use super::preset::FEWEST_ROWS_TO_HOLD_OUT;
use super::recipe::{Latitude, Recipe};
use crate::model::{Labelled, Model};
use crate::threads::Team;
use crate::{Goal, LossName, Result};

/// The most formulas of arithmetic that are kept. More would crowd the columns out.
const MOST_FORMULAS: usize = 10;

/// Derived features must lower the loss by this share to be worth their time.
const LEAST_GAIN: f64 = 0.005;

/// In standard errors. Rows of one time err together, so those understate what chance can do.
const CLEAR_LEAD: f64 = 2.5;

pub struct Selection {
    pub recipe: Recipe,
    /// Derived features that did not clearly help.
    pub passed_over: Vec<Idea>,
}

impl Selection {
    pub fn of(recipe: &Recipe) -> Self {
        Self { recipe: recipe.clone(), passed_over: Vec::new() }
    }
}

pub fn select(course: &Course, usual: &Recipe, all: &Labelled, started: Instant, team: &Team) -> Result<Selection> {
    let (Course { settings, loss, .. }, challenger) = (course, challenger(course, usual, all));
    if challenger.is_none() && !settings.derived_features {
        return Ok(Selection::of(usual));
    }
    let sample = audition::sample(course, all);
    if sample.len() < FEWEST_ROWS_TO_HOLD_OUT || !holdout::fills_folds(&sample, &loss.goal, 4) {
        return Ok(Selection::of(usual));
    }
    let binned = Binned::new(course, &sample.rows, settings.max_bins.min(audition::MOST_BINS), team)?;
    let audition = Audition::new(course, &sample, &binned, started, team)?;

    let recipes = Vec::from_iter([usual].into_iter().chain(&challenger));
    let heard = audition.hear(recipes.len(), |at, _| recipes[at].clone())?;
    let winner = usize::from(heard.last().is_some_and(|last| last.beats(&heard[0])));
    let (mut base, heard) = (recipes[winner].clone(), &heard[winner]);
    if Latitude::of(course).pace && loss.goal != Goal::Order {
        base.settings.learning_rate = base.settings.learning_rate.max(brisk_rate(heard));
    }
    if !settings.derived_features {
        return Ok(Selection::of(&base));
    }
    let prospects = Prospects::new(course, &sample, &binned.plan, &heard.models);
    let mut selection = derive(&audition, &prospects, (&base, heard), all)?;
    selection.recipe.ideas.extend(forget_clocks(&audition, &prospects, &base, (&sample, &loss.goal))?);
    Ok(selection)
}

/// A run that takes many rounds loses nothing by longer steps.
fn brisk_rate(heard: &Hearing) -> f64 {
    let rounds = heard.models.iter().map(Model::rounds).sum::<usize>() / heard.models.len();
    (rounds / 4).min(14) as f64 / 100.0
}

/// Small trees suit noisy targets, and a ranker may learn more from dense relevances than from their order.
fn challenger(course: &Course, usual: &Recipe, all: &Labelled) -> Option<Recipe> {
    let latitude = Latitude::of(course);
    if !latitude.pace || course.wishes.loss.is_some() {
        return None;
    } else if course.loss.goal == Goal::Order {
        return latitude.pointwise.then(|| usual.changed(|settings| settings.loss = LossName::SquaredError));
    }
    // A sample would favour trees that are too small for the whole.
    (latitude.leaves && all.len() <= audition::most_rows(course)).then(|| {
        usual.changed(|settings| {
            (settings.max_leaf_nodes, settings.learning_rate) = (settings.max_leaf_nodes / 4 + 1, 0.1)
        })
    })
}

/// Adds to a recipe each kind of derived feature that beats it.
fn derive(
    audition: &Audition,
    prospects: &Prospects,
    (base, plain): (&Recipe, &Hearing),
    all: &Labelled,
) -> Result<Selection> {
    let formulas = prospects.arithmetic(&all.rows);
    let gains = if formulas.is_empty() { Vec::new() } else { audition.scout(base, &formulas)? };
    let leading = |gains: &[Vec<f64>]| {
        let total = |at: usize| gains.iter().map(|gains| gains[at]).sum::<f64>();
        let mut order: Vec<usize> = (0..formulas.len()).filter(|&at| total(at) > 0.0).collect();
        order.sort_by_key(|&at| Reverse(total(at).to_bits()));
        Vec::from_iter(order.into_iter().take(MOST_FORMULAS).map(|at| formulas[at].clone()))
    };
    // Of each kind, only the best variant is taken.
    let mut variants = vec![
        (Kind::Arithmetic, leading(&gains)),
        (Kind::Calendar, prospects.calendar()),
        (Kind::Statistics, prospects.statistics(false, all)),
        (Kind::Statistics, prospects.statistics(true, all)),
    ];
    variants.retain(|(_, ideas)| !ideas.is_empty());
    let heard = audition.hear(variants.len(), |at, split| match &variants[at] {
        // The rows that judge formulas must have had no part in picking them.
        (Kind::Arithmetic, _) => base.with(&leading(&gains[split..=split])),
        (_, ideas) => base.with(ideas),
    })?;
    let (results, mut selection) = (Vec::from_iter(variants.into_iter().zip(heard)), Selection::of(base));
    let kinds = results.chunk_by(|((a, _), _), ((b, _), _)| a == b);
    for ((_, ideas), heard) in kinds.flat_map(|kind| kind.iter().min_by(|a, b| a.1.loss().total_cmp(&b.1.loss()))) {
        let is_worth_its_time = plain.loss() - heard.loss() > LEAST_GAIN * plain.loss().abs();
        let list = if heard.beats(plain) && is_worth_its_time {
            &mut selection.recipe.ideas
        } else {
            &mut selection.passed_over
        };
        list.extend_from_slice(ideas);
    }
    Ok(selection)
}

#[derive(PartialEq)]
enum Kind {
    Arithmetic,
    Calendar,
    Statistics,
}

/// Trees take any later time for the latest that they know, of which they may have learned only passing noise. This gives
/// the columns in which a later time is to count as unknown instead, unless the latest has proved the better guide to the
/// last rows.
fn forget_clocks(
    audition: &Audition,
    prospects: &Prospects,
    base: &Recipe,
    (rows, goal): (&Labelled, &Goal),
) -> Result<Vec<Idea>> {
    let clocks = prospects.clocks();
    if clocks.is_empty() {
        return Ok(clocks);
    }
    // One look at the last fifth would miss a change that began within it.
    let timed = Labelled { times: Some(times_of(rows)), ..rows.clone() };
    let splits = [0.2, 0.05].into_iter().map(|share| holdout::hold_out(&timed, goal, share, base.key));
    let Some(splits) = splits.collect::<Result<Option<Vec<_>>>>()? else { return Ok(Vec::new()) };
    let heard = audition.on(splits).hear(2, |at, _| base.with(if at == 0 { &[] } else { &clocks }))?;
    Ok(if heard[0].lead_over(&heard[1]) > CLEAR_LEAD { Vec::new() } else { clocks })
}
