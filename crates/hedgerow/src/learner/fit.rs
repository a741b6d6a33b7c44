//! Sets a way of learning up for a dataset, and makes a model of the result.

use std::sync::atomic::AtomicBool;

use super::examples::{Part, read_targets};
use super::job::{Job, Outcome};
use super::monitor::{Monitor, Progress};
use super::preset::{self, Situation};
use super::weak::{Custom, LinearModels, Trees, Weak, WeakLearner};
use super::{Task, adaboost, bagging, boosting, linear};
use crate::kernel::random::Key;
use crate::linear::{Admission, Basis};
use crate::model::{Dataset, Estimate, EstimateKind, Model, Parts, Training};
use crate::params::Base;
use crate::table::Schema;
use crate::threads::Team;
use crate::{Error, Estimator, Method, Params, Result};

/// Trains a model on a table that fits in memory.
pub struct Learner<'a> {
    method: Method,
    task: Task,
    params: Params,
    weak_learner: Option<&'a dyn WeakLearner>,
    validation: Option<Dataset<'a>>,
    wants_estimate: bool,
    target_name: Option<String>,
    report: Box<dyn FnMut(Progress) + 'a>,
    cancel: Option<&'a AtomicBool>,
}

/// A table with fewer cells than this for each thread is done sooner by fewer threads.
pub(super) const CELLS_A_THREAD: usize = 10_000;

impl<'a> Learner<'a> {
    /// A learner for a task.
    pub fn new(method: Method, task: Task, params: Params) -> Self {
        let report = Box::new(|_| {});
        Self {
            method,
            task,
            params,
            weak_learner: None,
            validation: None,
            wants_estimate: false,
            target_name: None,
            report,
            cancel: None,
        }
    }

    /// Has boosting, AdaBoost or bagging fit its members with a weak learner of your own.
    pub fn weak_learner(self, weak_learner: &'a dyn WeakLearner) -> Self {
        Self { weak_learner: Some(weak_learner), ..self }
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

    /// Has the model remember what its target was called.
    pub fn target_name(self, name: impl Into<String>) -> Self {
        Self { target_name: Some(name.into()), ..self }
    }

    /// Calls `report` after each round, or each step of a linear model, on the thread that called [`fit`](Self::fit).
    pub fn on_round(self, report: impl FnMut(Progress) + 'a) -> Self {
        Self { report: Box::new(report), ..self }
    }

    /// Stops with [`Error::Cancelled`] soon after the flag is raised.
    pub fn cancel_on(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Trains a model. The same data and parameters give the same model on any CPU and number of threads.
    pub fn fit(mut self, data: Dataset) -> Result<Model> {
        let base = self.base()?;
        self.params.check_scope(self.method, base)?;
        let cells = data.table.rows().saturating_mul(data.table.columns().len());
        // Bagging needs no work shared within a member.
        let grain =
            if matches!(self.method, Method::Forest | Method::Bagging) { CELLS_A_THREAD / 100 } else { CELLS_A_THREAD };
        let team = &Team::new(self.params.threads().min(cells / grain), self.cancel);
        let mut model = self.train(data, base, false, team)?;

        let Training { rows, validation_rows, estimate, .. } = model.training();
        if self.wants_estimate
            && estimate.is_none()
            && *validation_rows == 0
            && *rows >= preset::FEWEST_ROWS_TO_HOLD_OUT
        {
            self.report = Box::new(|_| {});
            model.parts.training.estimate = match self.train(data, base, true, team) {
                Ok(trial) => {
                    let Training { validation_rows: rows, validation: scores, .. } = trial.parts.training;
                    Some(Estimate { kind: EstimateKind::Trial, rows, scores })
                }
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                // The model is sound even if rows cannot be spared, as when every class has one.
                Err(_) => None,
            };
        }
        Ok(model)
    }

    fn base(&self) -> Result<Base> {
        match (self.method, self.weak_learner, self.params.estimator) {
            (Method::Forest | Method::Linear, Some(_), _) => {
                Err(Error::Unsupported(format!("{} takes no weak learner", self.method)))
            }
            (_, Some(_), Some(_)) => {
                Err(Error::parameter("estimator", "cannot be set as well as a weak learner of your own"))
            }
            (_, Some(_), None) => Ok(Base::Custom),
            (Method::Linear, ..) | (_, _, Some(Estimator::Linear)) => Ok(Base::Linear),
            _ => Ok(Base::Trees),
        }
    }

    /// A trial holds rows out whether or not early stopping needs them.
    fn train(&mut self, data: Dataset, base: Base, is_trial: bool, team: &Team) -> Result<Model> {
        let (classes, labelled) = read_targets(data, self.task, team)?;
        let (method, class_count) = (self.method, classes.as_ref().map_or(0, |classes| classes.len()));
        let situation = Situation {
            method,
            base,
            classes: class_count,
            rows: labelled.len(),
            has_validation: self.validation.is_some(),
        };
        let settings = preset::settings(&self.params, &situation)?;
        let key = Key(settings.random_state.unwrap_or(0));
        let holds_out = self.validation.is_none() && (settings.early_stopping || is_trial);
        let (training, validation) = Part::split(
            (data.table, labelled),
            self.validation,
            holds_out,
            classes.as_ref(),
            &settings,
            key.child(0),
            team,
        )?;

        let schema = Schema::of(data.table, settings.categorical_features.as_deref().unwrap_or_default())?;
        let job = Job {
            settings: &settings,
            schema: &schema,
            classes: class_count,
            training: &training,
            validation: validation.as_ref(),
            key: key.child(1),
            team,
        };
        let mut monitor = Monitor::new(&settings, method, job.validation.map(|part| &part.labelled), &mut self.report);
        let basis = || Basis::plan(data.table, &schema, &training.labelled.rows, Admission::AllRows, team);
        let outcome = match (method, base, self.weak_learner) {
            (Method::Linear, ..) => linear::fit(job, basis()?, &mut monitor),
            (_, Base::Linear, _) => combine(method, LinearModels::new(job, basis()?)?, job, &mut monitor),
            (_, _, Some(weak_learner)) => combine(method, Custom { weak_learner, job }, job, &mut monitor),
            (Method::Boosting, ..) => boosting::boost_trees(job, &mut monitor),
            _ => combine(method, Trees::new(job)?, job, &mut monitor),
        };

        let Outcome { link, baseline, combination, assembly, training: particular, out_of_bag } = outcome?;
        let training = Training {
            method,
            params: settings.record(method, base),
            target: self.target_name.clone(),
            rows: job.rows(),
            validation_rows: job.validation.map_or(0, |part| part.labelled.len()),
            held_out: holds_out,
            history: monitor.history,

            ..particular
        };
        let parts = Parts { schema, classes, link, baseline, combination, members: assembly.members, training };
        let mut model = Model::new(parts, assembly.custom);
        model.out_of_bag = out_of_bag;
        if let Some(part) = &validation {
            model.parts.training.validation =
                model.measure(part.table, &part.labelled, team).map_err(Error::in_validation)?;
        }
        Ok(model)
    }
}

fn combine(method: Method, weak: impl Weak, job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    match method {
        Method::Boosting => boosting::boost_any(weak, job, monitor),
        Method::AdaBoost if job.classes == 0 => adaboost::regress(weak, job, monitor),
        Method::AdaBoost => adaboost::classify(weak, job, monitor),
        _ => bagging::bag(weak, job, monitor),
    }
}
