//! What a user asks of training.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::course::Course;
use super::cross_validation::{self, CrossValidation, Folds};
use super::monitor::{Observers, Progress};
use super::preset::FEWEST_ROWS_TO_HOLD_OUT;
use super::vault::{Files, Vault};
use super::weak::WeakLearner;
use crate::Task;
use crate::model::{ColumnNames, Dataset, Estimate, EstimateKind, Model, Training};
use crate::threads::Team;
use crate::{Collective, ColumnId, CustomLoss, CustomMetric, Error, Method, Params, Preset, Result, Table};

/// Trains a model on a table.
pub struct Learner<'a> {
    pub(super) wishes: Wishes<'a>,
    pub(super) validation: Option<Dataset<'a>>,
    wants_estimate: bool,
    observers: Observers<'a>,
    cancel: Option<&'a AtomicBool>,
}

/// Gives each round's learning rate.
pub type RateSchedule<'a> = dyn Fn(usize) -> Result<f64> + Sync + 'a;

/// All that decides a model, besides the data.
pub(super) struct Wishes<'a> {
    pub method: Method,
    pub task: Task,
    pub params: Params,
    pub weak_learner: Option<&'a dyn WeakLearner>,
    pub loss: Option<&'a dyn CustomLoss>,
    pub metric: Option<&'a dyn CustomMetric>,
    pub schedule: Option<&'a RateSchedule<'a>>,
    pub init: Option<&'a Model>,
    pub warm_start: Option<&'a Model>,
    pub names: ColumnNames,
    pub vault: &'a dyn Vault,
    /// The processes that share out the members of a forest, if each has all the rows.
    pub crew: Option<Arc<dyn Collective>>,
}

impl Wishes<'_> {
    /// The table with its text of dates as times, but for columns that the user or an earlier model has as categories.
    fn with_dates_parsed<'t>(&self, table: &'t Table) -> Result<Option<Table<'t>>> {
        let is = |id: &ColumnId, at: usize| match id {
            ColumnId::Position(position) => *position == at,
            ColumnId::Name(name) => table.names().is_some_and(|names| names[at] == *name),
        };
        let mut kept = self.params.categorical_features.clone().unwrap_or_default();
        let fields = self.warm_start.or(self.init).into_iter().flat_map(|model| model.schema().fields()).enumerate();
        let levelled = fields.filter(|(_, field)| field.categorical);
        kept.extend(levelled.map(|(at, field)| field.name.clone().map_or(ColumnId::Position(at), ColumnId::Name)));
        table.with_dates_parsed(|at| self.weak_learner.is_none() && !kept.iter().any(|id| is(id, at)))
    }
}

/// A table with fewer cells than this for each thread is done sooner by fewer threads.
pub(super) const CELLS_A_THREAD: usize = 10_000;

impl<'a> Learner<'a> {
    /// A learner for a task.
    pub fn new(method: Method, task: Task, params: Params) -> Self {
        let wishes = Wishes {
            method,
            task,
            params,
            weak_learner: None,
            loss: None,
            metric: None,
            schedule: None,
            init: None,
            warm_start: None,
            names: ColumnNames::default(),
            vault: &Files,
            crew: None,
        };
        Self { wishes, validation: None, wants_estimate: false, observers: Observers::default(), cancel: None }
    }

    /// Has boosting, AdaBoost or bagging fit its members with a weak learner of your own.
    pub fn weak_learner(mut self, weak_learner: &'a dyn WeakLearner) -> Self {
        self.wishes.weak_learner = Some(weak_learner);
        self
    }

    /// Has boosting or a linear model minimize a loss of your own.
    pub fn loss(mut self, loss: &'a dyn CustomLoss) -> Self {
        self.wishes.loss = Some(loss);
        self
    }

    /// Has early stopping watch a metric of your own.
    pub fn metric(mut self, metric: &'a dyn CustomMetric) -> Self {
        self.wishes.metric = Some(metric);
        self
    }

    /// Has boosting take each round's learning rate from a function of the round, which counts from 0.
    pub fn schedule(mut self, schedule: &'a RateSchedule<'a>) -> Self {
        self.wishes.schedule = Some(schedule);
        self
    }

    /// Has boosting add up to `n_estimators` rounds to a model's raw scores, on the same rows or new ones. The result
    /// holds that model too. Its loss, constraints and categorical columns carry over unless others are set.
    pub fn init(mut self, model: &'a Model) -> Self {
        self.wishes.init = Some(model);
        self
    }

    /// Has boosting go on from boosted trees on the same columns, until there are `n_estimators` rounds in all.
    pub fn warm_start(mut self, model: &'a Model) -> Self {
        self.wishes.warm_start = Some(model);
        self
    }

    /// Scores the model on this data, round by round in boosting and AdaBoost, instead of holding rows out. The model
    /// never learns from it.
    pub fn validation(self, data: Dataset<'a>) -> Self {
        Self { validation: Some(data), ..self }
    }

    /// If nothing else would show how the model does on rows that it has not seen, has a trial model fitted with some
    /// rows held out. That about doubles the time, and does not change the model.
    pub fn with_estimate(self) -> Self {
        Self { wants_estimate: true, ..self }
    }

    /// Has the model remember what its targets and the like were called.
    pub fn column_names(mut self, names: ColumnNames) -> Self {
        self.wishes.names = names;
        self
    }

    /// Keeps checkpoints somewhere other than in this machine's files.
    pub fn vault(mut self, vault: &'a dyn Vault) -> Self {
        self.wishes.vault = vault;
        self
    }

    /// Calls `report` after each round, or each step of a linear model, on the thread that called [`fit`](Self::fit).
    pub fn on_round(mut self, report: impl FnMut(Progress) + 'a) -> Self {
        self.observers.report = Some(Box::new(report));
        self
    }

    /// Asks after each round of boosting or AdaBoost whether to stop there. An error ends the fit.
    pub fn stop_when(mut self, is_enough: impl FnMut(Progress) -> Result<bool> + 'a) -> Self {
        self.observers.is_enough = Some(Box::new(is_enough));
        self
    }

    /// Stops with [`Error::Cancelled`] soon after the flag is raised.
    pub fn cancel_on(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Trains a model. The same data and parameters give the same model on any CPU and number of threads.
    pub fn fit(self, data: Dataset) -> Result<Model> {
        let validation = self.validation;
        self.fit_with(data, validation)
    }

    pub(super) fn fit_with(self, data: Dataset, validation: Option<Dataset>) -> Result<Model> {
        let dated = self.wishes.with_dates_parsed(data.table)?;
        let model = self.train(Dataset { table: dated.as_ref().unwrap_or(data.table), ..data }, validation);
        validation.iter().chain([&data]).try_for_each(|data| data.table.check_reads()).and(model)
    }

    fn train(mut self, data: Dataset, validation: Option<Dataset>) -> Result<Model> {
        if self.observers.is_enough.is_some() && !matches!(self.wishes.method, Method::Boosting | Method::AdaBoost) {
            return Err(Error::Unsupported(format!("{} has no rounds to stop at", self.wishes.method)));
        }
        let Params { preset, early_stopping, averaged_folds, .. } = self.wishes.params;
        let may_fold =
            self.wishes.method == Method::Boosting && preset != Preset::Plain && early_stopping != Some(false);
        let team =
            &self.team(data, averaged_folds.unwrap_or(if may_fold && validation.is_none() { 4 } else { 1 }).max(1));
        let (course, all) = Course::new(&self.wishes, data, validation.map(|data| data.table.rows()), team)?;
        let validation = validation.map(|data| Ok((data.table, course.read(data, team)?)));
        let validation = validation.transpose().map_err(Error::in_validation)?;
        let spare = (self.wants_estimate && all.total() >= FEWEST_ROWS_TO_HOLD_OUT).then(|| all.clone());
        let mut model = course.train(all, validation, None, &mut self.observers, team)?;

        let Training { validation_rows, estimate, .. } = &mut model.parts.training;
        if let Some(all) = spare.filter(|_| {
            estimate.is_none() && *validation_rows == 0 && self.wishes.warm_start.or(self.wishes.init).is_none()
        }) {
            *estimate = match course.trial(&all, team) {
                Ok(trial) => trial.map(|trial| {
                    let Training { validation_rows: rows, validation: scores, .. } = trial.parts.training;
                    Estimate { kind: EstimateKind::Trial, rows, scores }
                }),
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                // The model is sound even if the rows that remain cannot be learned from.
                Err(_) => None,
            };
        }
        Ok(model)
    }

    /// Trains a model for each fold on the other rows, and scores it on the fold's. The table is binned once, and the
    /// folds train side by side. Early stopping holds out rows of its own, and never sees a fold's.
    pub fn cross_validate(self, data: Dataset, folds: Folds) -> Result<CrossValidation> {
        let Wishes { params, init, warm_start, .. } = &self.wishes;
        if self.validation.is_some()
            || self.observers.is_enough.is_some()
            || params.checkpoint.is_some()
            || params.memory_limit.is_some()
        {
            return Err(Error::Unsupported(
                "cross-validation takes no validation data, callback, checkpoint or memory limit".into(),
            ));
        }
        if init.or(*warm_start).is_some() {
            return Err(Error::Unsupported(
                "cross-validation cannot go on from a model, which may have learned the folds' rows".into(),
            ));
        }
        let dated = self.wishes.with_dates_parsed(data.table)?;
        let (data, team) = (Dataset { table: dated.as_ref().unwrap_or(data.table), ..data }, &self.team(data, 10));
        let (course, all) = Course::new(&self.wishes, data, None, team)?;
        let found = cross_validation::run(&course, &all, folds, team);
        data.table.check_reads().and(found)
    }

    /// As many threads as about so many fits can use.
    fn team(&self, data: Dataset, fits: usize) -> Team<'a> {
        // Bagging needs no work shared within a member.
        let fits = if matches!(self.wishes.method, Method::Forest | Method::Bagging) { 100 * fits } else { fits };
        let cells = data.table.rows().saturating_mul(data.table.columns().len());
        Team::new(self.wishes.params.threads().min(cells / CELLS_A_THREAD.div_ceil(fits)), self.cancel)
    }
}
