//! Improves the usual recipe by audition: first its trees and their rate, and then its derived features.

use std::cmp::Reverse;
use std::time::Instant;

use super::audition::{self, Audition, Hearing};
use super::course::Course;
use super::holdout;
use super::ideas::{Clock, Idea, Prospects};
use super::job::Binned;
use super::preset::FEWEST_ROWS_TO_HOLD_OUT;
use super::recipe::{Latitude, Recipe};
use crate::kernel::scratch::Storage;
use crate::model::{Labelled, Model};
use crate::threads::Team;
use crate::{Goal, LossName, Result};

/// The most formulas of arithmetic that are kept. More would crowd the columns out.
const MOST_FORMULAS: usize = 10;

/// Derived features must lower the loss by this share to be worth their time.
const LEAST_GAIN: f64 = 0.005;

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
    let (Course { settings, .. }, challenger) = (course, challenger(course, usual, all));
    if challenger.is_none() && !settings.derived_features {
        return Ok(Selection::of(usual));
    }
    let sample = audition::sample(course, all)?;
    let Some(whole) = sample.gathered(team)? else {
        return improve(course, (usual, challenger), (sample, Some(all)), started, team);
    };
    // Every process holds the same audition on a copy of the sample, and so none may go by its own clock.
    let untimed = |recipe: &Recipe| recipe.changed(|settings| settings.max_time = None);
    let course = &Course { table: &course.table.gathered(&sample.rows)?, storage: Storage::Memory, ..course.clone() };
    let mut selection =
        improve(course, (&untimed(usual), challenger.as_ref().map(untimed)), (whole, None), started, team)?;
    selection.recipe.settings.max_time = settings.max_time;
    Ok(selection)
}

/// Goes by a sample, and by all the rows if they are at hand.
fn improve(
    course @ Course { settings, loss, .. }: &Course,
    (usual, challenger): (&Recipe, Option<Recipe>),
    (sample, all): (Labelled, Option<&Labelled>),
    started: Instant,
    team: &Team,
) -> Result<Selection> {
    if sample.len() < FEWEST_ROWS_TO_HOLD_OUT || !holdout::fills_folds(&sample, &loss.goal, 4) {
        return Ok(Selection::of(usual));
    }
    let binned = Binned::new(course, &sample.rows, settings.max_bins.min(audition::MOST_BINS), team)?;
    let audition = Audition::new(course, &sample, &binned, started, team)?;

    let recipes = Vec::from_iter([usual].into_iter().chain(&challenger));
    let heard = audition.hear(recipes.len(), |at, _| recipes[at].clone())?;
    let winner = usize::from(heard.last().is_some_and(|last| last.beats(&heard[0])));
    let (mut base, heard) = (recipes[winner].clone(), &heard[winner]);
    if Latitude::of(course).rate && loss.goal != Goal::Order {
        base.settings.learning_rate = base.settings.learning_rate.max(brisk_rate(heard));
    }
    if !settings.derived_features {
        return Ok(Selection::of(&base));
    }
    let prospects = Prospects::new(course, &sample, &binned.plan, &heard.models);
    let mut selection = derive(&audition, &prospects, (&base, heard), &sample, all)?;
    if let Some(clock) = prospects.unfinished_clock(&all.unwrap_or(&sample).rows) {
        selection.recipe.ideas.extend(forget_clock(&audition, course, &base, &clock, &sample)?);
    }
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
    if !latitude.rate {
        return None;
    } else if course.loss.goal == Goal::Order {
        return latitude.pointwise.then(|| usual.changed(|settings| settings.loss = LossName::SquaredError));
    }
    // A sample would favour trees that are too small for the whole.
    (latitude.leaves && all.total() <= audition::most_rows(course)).then(|| {
        usual.changed(|settings| {
            (settings.max_leaf_nodes, settings.learning_rate) = (settings.max_leaf_nodes / 4 + 1, 0.1)
        })
    })
}

/// Adds to a recipe each kind of derived feature that beats it. Statistics need the whole table.
fn derive(
    audition: &Audition,
    prospects: &Prospects,
    (base, plain): (&Recipe, &Hearing),
    sample: &Labelled,
    all: Option<&Labelled>,
) -> Result<Selection> {
    let formulas = prospects.arithmetic(&sample.rows);
    let gains = if formulas.is_empty() { Vec::new() } else { audition.scout(base, &formulas)? };
    let leading = |gains: &[Vec<f64>]| {
        let total = |at: usize| gains.iter().map(|gains| gains[at]).sum::<f64>();
        let mut order: Vec<usize> = (0..formulas.len()).filter(|&at| total(at) > 0.0).collect();
        order.sort_by_key(|&at| Reverse(total(at).to_bits()));
        Vec::from_iter(order.into_iter().take(MOST_FORMULAS).map(|at| formulas[at].clone()))
    };
    let statistics = |with_pairs| all.map(|all| prospects.statistics(with_pairs, all)).unwrap_or_default();
    // Of each kind, only the best variant is taken.
    let mut variants = vec![
        (Kind::Arithmetic, leading(&gains)),
        (Kind::Calendar, prospects.calendar()),
        (Kind::Statistics, statistics(false)),
        (Kind::Statistics, statistics(true)),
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

/// Trees take all later times for the last period that they know, even if it has only just begun and they have learned
/// little of it but passing noise. A later time then counts as unknown instead, unless the latest period proves the better
/// guide to the last fifth of the rows and to that period itself.
fn forget_clock(
    audition: &Audition,
    course: &Course,
    base: &Recipe,
    clock: &Clock,
    rows: &Labelled,
) -> Result<Option<Idea>> {
    let mut times = vec![0.0; rows.len()];
    course.table.columns()[clock.column].read(&rows.rows, 0, &mut times);
    let timed = Labelled { times: Some(times), ..rows.clone() };
    let splits = [0.2, clock.last_share]
        .into_iter()
        .map(|share| holdout::hold_out(&timed, &course.loss.goal, share, base.key, audition.team()));
    let Some(splits) = splits.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
    let recipes = [base.clone(), base.with(&[Idea::Clock(clock.column)])];
    let heard = audition.on(splits).hear(2, |at, _| recipes[at].clone())?;
    Ok((!heard[0].beats(&heard[1])).then_some(Idea::Clock(clock.column)))
}
