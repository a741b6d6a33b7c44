//! Tries recipes out in short, coarse runs on a sample of the rows, to see which are worth a full one.

use std::collections::BTreeMap;
use std::time::Instant;

use super::course::Course;
use super::examples::Verdict;
use super::holdout::{self, Split};
use super::ideas::Idea;
use super::job::Binned;
use super::monitor::Observers;
use super::recipe::Recipe;
use super::run::{Run, Trained};
use crate::model::{Labelled, Model};
use crate::params::Settings;
use crate::threads::Team;
use crate::{Result, Schedule};

/// The most bins, rows and cells that recipes are tried on.
pub const MOST_BINS: usize = 63;
const MOST_ROWS: usize = 200_000;
const MOST_CELLS: usize = 4_000_000;

/// A recipe beats another if its loss is lower by this many standard errors. Half of the rows understate a gain.
const MARGIN: f64 = 1.0;

/// Scouts learn from no more rows than this, since they have hundreds of features.
const SCOUTED_ROWS: usize = 3000;

pub fn most_rows(course: &Course) -> usize {
    MOST_ROWS.min(MOST_CELLS / course.table.columns().len())
}

/// The rows to try recipes on. Their order is kept.
pub fn sample(course: &Course, all: &Labelled) -> Result<Labelled> {
    at_most(most_rows(course), all, course)
}

fn at_most(rows: usize, all: &Labelled, course: &Course) -> Result<Labelled> {
    let (share, key) = (rows as f32 / all.total() as f32, course.key().child(5));
    // A query stays whole.
    let queries = all.runs.as_ref().filter(|_| !course.loss.goal.is_survival());
    all.filter(|row| key.uniform(queries.map_or(all.rows.number(row), |queries| queries.key_of(row)) as u32) < share)
}

pub struct Audition<'a> {
    course: &'a Course<'a>,
    splits: Vec<Split>,
    binned: &'a Binned<'a>,
    started: Instant,
    team: &'a Team<'a>,
}

/// How a recipe did.
pub struct Hearing {
    /// One for each split.
    pub models: Vec<Model>,
    /// The loss of each held row, group or query, split after split.
    losses: Vec<f64>,
}

impl Hearing {
    pub fn loss(&self) -> f64 {
        self.losses.iter().sum()
    }

    /// By how many standard errors its loss is lower than another's on the same rows.
    fn lead_over(&self, other: &Self) -> f64 {
        let gains = other.losses.iter().zip(&self.losses).map(|(theirs, ours)| theirs - ours);
        let largest = gains.clone().fold(f64::MIN_POSITIVE, |largest, gain| gain.abs().max(largest));
        let (gains, rows) = (gains.map(|gain| gain / largest), self.losses.len() as f64);
        let mean = gains.clone().sum::<f64>() / rows;
        mean * rows / gains.map(|gain| (gain - mean).powi(2)).sum::<f64>().sqrt()
    }

    pub fn beats(&self, other: &Self) -> bool {
        self.lead_over(other) > MARGIN
    }
}

impl<'a> Audition<'a> {
    /// Each half of the rows is predicted from the other or, if they have times, each later third from what came before.
    pub fn new(
        course: &'a Course,
        rows: &Labelled,
        binned: &'a Binned,
        started: Instant,
        team: &'a Team,
    ) -> Result<Self> {
        let splits =
            (0..2).map(holdout::deal(rows, &course.loss.goal, 2, course.key().child(6))?).collect::<Result<_>>()?;
        Ok(Self { course, splits, binned, started, team })
    }

    pub fn team(&self) -> &Team<'_> {
        self.team
    }

    /// The same, on other splits.
    pub fn on(&self, splits: Vec<Split>) -> Self {
        Self { splits, ..*self }
    }

    /// Tries some recipes side by side. `recipe(candidate, split)` gives each.
    pub fn hear(&self, candidates: usize, recipe: impl Fn(usize, usize) -> Recipe + Sync) -> Result<Vec<Hearing>> {
        let (count, Course { table, .. }) = (self.splits.len(), self.course);
        let heard = self.team.try_map(0..candidates * count, |task, _| {
            let (recipe, team) =
                (self.coarse(recipe(task / count, task % count)), &self.team.share(candidates * count));
            let (training, held) = self.splits[task % count].clone();
            let run = Run { validation: Some((table, held)), holds_out: true, ..self.pilot(&recipe) };
            let Trained { model, verdict, .. } = run.on(self.course, training, &mut Observers::default(), team)?;
            let losses = verdict.map(|verdict| self.losses(&verdict, team)).transpose()?;
            Ok((model, losses.unwrap_or_default()))
        })?;
        let mut heard = heard.into_iter();
        let gather = |_| {
            let (models, losses): (_, Vec<_>) = heard.by_ref().take(count).unzip();
            Hearing { models, losses: losses.concat() }
        };
        Ok((0..candidates).map(gather).collect())
    }

    /// For each split, how much a few trees gain from each of many formulas on its training rows. Every tree has an equal
    /// say, or the first would drown the rest.
    pub fn scout(&self, base: &Recipe, ideas: &[Idea]) -> Result<Vec<Vec<f64>>> {
        let Recipe { settings, key, .. } = self.coarse(base.clone());
        let settings = Settings {
            n_estimators: 20,
            early_stopping: false,
            max_leaf_nodes: settings.max_leaf_nodes.min(16),
            min_samples_leaf: settings.min_samples_leaf.max(10),
            max_bins: settings.max_bins.min(31),
            subsample: 1.0,
            ..settings
        };
        let recipe = Recipe { settings, ideas: ideas.into(), key };
        self.team.try_map(&self.splits, |(training, _), _| {
            let (rows, team) = (at_most(SCOUTED_ROWS, training, self.course)?, &self.team.share(self.splits.len()));
            let model = self.pilot(&recipe).on(self.course, rows, &mut Observers::default(), team)?.model;
            let mut gains = vec![0.0; model.features().len()];
            for tree in model.trees() {
                let total: f64 = tree.gains.iter().sum();
                tree.splits
                    .iter()
                    .zip(&tree.gains)
                    .for_each(|(split, gain)| gains[split.feature as usize] += gain / total);
            }
            let gain = |idea: &Idea| {
                let own =
                    model.derived_by_feature().find(|own| Idea::Formula(own.column, own.formula.clone()) == *idea);
                own.map_or(0.0, |own| gains[own.feature])
            };
            Ok(ideas.iter().map(gain).collect())
        })
    }

    /// The rows of one group or query err together, so they count as one.
    fn losses(&self, verdict @ Verdict { labelled, scores, .. }: &Verdict, team: &Team) -> Result<Vec<f64>> {
        let by_row = self.course.loss.of_rows(&verdict.targets(team), scores)?;
        let Some(units) = holdout::units(labelled, &self.course.loss.goal)? else { return Ok(by_row) };
        let mut by_unit = BTreeMap::new();
        units.into_iter().zip(by_row).for_each(|(unit, loss)| *by_unit.entry(unit).or_insert(0.0) += loss);
        Ok(by_unit.into_values().collect())
    }

    fn pilot<'r>(&'r self, recipe: &'r Recipe) -> Run<'r> {
        Run { binned: Some(self.binned), started: self.started, is_pilot: true, ..Run::new(recipe) }
    }

    fn coarse(&self, Recipe { settings, ideas, key }: Recipe) -> Recipe {
        let settings = Settings {
            n_estimators: 80,
            learning_rate: 0.25,
            schedule: Schedule::Constant,
            early_stopping: true,
            n_iter_no_change: 8,
            scoring: None,
            averaged_folds: 1,
            max_bins: self.binned.max_bins,
            // A run that goes on from a checkpoint must come to the same recipe.
            max_time: settings.max_time.filter(|_| settings.checkpoint.is_none()).map(|seconds| seconds / 4.0),
            checkpoint: None,
            ..settings
        };
        Recipe { settings, ideas, key }
    }
}
