//! Sets a way of learning up for a dataset, and runs it on some of the rows.

use std::time::Instant;

use serde_json::{Map, Value};

use super::examples::{Part, read_targets};
use super::fit::{RateSchedule, Wishes};
use super::job::{Binned, Job, Outcome};
use super::monitor::{Monitor, Observers};
use super::origin::{self, Origin};
use super::preset::{self, Situation};
use super::weak::{Custom, LinearModels, Trees, Weak};
use super::{adaboost, bagging, boosting, checks, holdout, linear, weights};
use crate::kernel::random::Key;
use crate::linear::{Admission, Basis};
use crate::loss::{self, Curvature, Loss, Setup, Shape};
use crate::model::{Classes, Dataset, Labelled, Model, Training};
use crate::params::{Base, Settings};
use crate::table::{Schema, Table};
use crate::threads::Team;
use crate::tree::Constraints;
use crate::{Error, Method, Result, Schedule, Step};

/// All that is decided before any rows are held out.
pub struct Course<'a> {
    pub wishes: &'a Wishes<'a>,
    pub base: Base,
    pub table: &'a Table<'a>,
    pub schema: Schema,
    pub classes: Option<Classes>,
    pub shape: Shape,
    pub settings: Settings,
    pub loss: Loss<'a>,
    pub constraints: Constraints,
    pub started: Instant,
}

/// How one run of a course may differ from another.
pub struct Run<'a> {
    pub settings: &'a Settings,
    pub schedule: Option<&'a RateSchedule<'a>>,
    pub validation: Option<(&'a Table<'a>, Labelled)>,
    /// Whether the validation rows are to be taken from the training rows.
    pub holds_out: bool,
    pub binned: Option<&'a Binned<'a>>,
}

impl<'a> Course<'a> {
    /// With the dataset's rows.
    pub fn new(wishes: &'a Wishes, data: Dataset<'a>, has_validation: bool, team: &Team) -> Result<(Self, Labelled)> {
        let (started, method, base) = (Instant::now(), wishes.method, checks::base(wishes)?);
        wishes.params.check_scope(method, base)?;
        let earlier = wishes.warm_start.or(wishes.init);
        let params =
            earlier.map_or(Ok(wishes.params.clone()), |model| origin::inherit(wishes, base, model, data.table))?;
        let (classes, shape, all) = read_targets(data, wishes.task, &params, earlier, team)?;
        checks::wishes(wishes, data, shape)?;

        let situation = Situation {
            method,
            base,
            shape,
            rows: all.len(),
            has_validation,
            can_hold_out: holdout::is_possible(&all, data.queries)?,
            targets: Some(all.truth(team)),
            custom_loss: wishes
                .loss
                .map(|loss| if loss.hessian(&[], &[]).is_some() { Curvature::Exact } else { Curvature::Flat }),
        };
        let settings = preset::settings(&params, &situation)?;
        let mut loss = match (wishes.loss, method) {
            (Some(custom), _) => loss::adopt(custom, shape)?,
            (None, Method::Boosting | Method::Linear) => {
                Loss::built_in(&Setup { shape, settings: &settings, smooth: method == Method::Linear })?
            }
            (None, _) => Loss::usual(shape.classes()),
        };
        checks::loss(&loss, &settings, &situation)?;
        if settings.step == Step::Gradient {
            loss.curvature = Curvature::Flat;
        }
        let all = all.fitted_to(data, (&loss.goal, loss.outputs), loss.domain, team)?;
        let schema = Schema::of(data.table, settings.categorical_features.as_deref().unwrap_or_default())?;
        let constraints =
            Constraints::new(settings.monotonic_cst.as_ref(), settings.interaction_cst.as_ref(), &schema)?;
        checks::constraints(&constraints, &loss)?;
        let table = data.table;
        Ok((Self { wishes, base, table, schema, classes, shape, settings, loss, constraints, started }, all))
    }

    /// Reads validation data.
    pub fn read(&self, data: Dataset, team: &Team) -> Result<Labelled> {
        let problem = match (self.table.offsets().is_empty(), data.table.offsets().is_empty()) {
            (false, true) => "there is no offset, although the training data has one",
            (true, false) => "there is an offset, although the training data has none",
            _ => {
                let labelled = data.weighted(team)?.labelled(self.classes.as_ref(), team)?;
                return labelled.fitted_to(data, (&self.loss.goal, self.loss.outputs), self.loss.domain, team);
            }
        };
        Err(Error::Data(problem.into()))
    }

    /// The parameters that the model remembers.
    pub fn record(&self) -> Map<String, Value> {
        let Wishes { method, loss, metric, schedule, .. } = *self.wishes;
        let mut record = self.settings.record(method, self.base);
        let own = [("loss", loss.is_some()), ("scoring", metric.is_some()), ("learning_rate", schedule.is_some())];
        record.extend(own.into_iter().filter(|&(_, is_own)| is_own).map(|(name, _)| (name.into(), "custom".into())));
        record
    }

    pub fn key(&self) -> Key {
        Key(self.settings.random_state.unwrap_or(0))
    }

    /// A run on all the rows that it is given.
    pub fn usual_run(&self) -> Run<'_> {
        Run {
            settings: &self.settings,
            schedule: self.wishes.schedule,
            validation: None,
            holds_out: false,
            binned: None,
        }
    }

    /// Trains a model, with rows held out if anything watches them.
    pub fn train(
        &self,
        all: Labelled,
        validation: Option<(&Table, Labelled)>,
        binned: Option<&Binned>,
        observers: &mut Observers,
        team: &Team,
    ) -> Result<Model> {
        let Settings { early_stopping, schedule, validation_fraction, max_time, .. } = self.settings;
        let holds_out =
            validation.is_none() && validation_fraction > 0.0 && (early_stopping || schedule == Schedule::Adaptive);
        let run = Run { validation, holds_out, binned, ..self.usual_run() };
        if !holds_out || all.times.is_none() {
            return self.run(all, run, observers, team);
        }
        // The latest rows say most about the future. So they only choose the rounds, which are then taken on all rows.
        let settings = &Settings { max_time: max_time.map(|seconds| seconds / 2.0), ..self.settings.clone() };
        let mut trial = self.run(all.clone(), Run { settings, ..run }, observers, team)?.parts;
        let (standing, rates) = (trial.training.standing.unwrap_or_default(), &trial.training.history.learning_rate);
        let as_before = |round: usize| Ok(rates[rates.len() + round - standing.rounds]);
        let settings = &Settings {
            n_estimators: trial.members.rounds() - standing.inherited,
            early_stopping: false,
            schedule: Schedule::Constant,
            max_time: None,
            checkpoint: None,
            ..self.settings.clone()
        };
        let again = Run { settings, schedule: (!rates.is_empty()).then_some(&as_before), binned, ..self.usual_run() };
        let mut model = self.run(all, again, &mut Observers::default(), team)?;
        let Training { rows, estimator_weights, estimator_errors, .. } = std::mem::take(&mut model.parts.training);
        model.parts.training = Training { rows, estimator_weights, estimator_errors, ..trial.training };
        model.parts.calibration = trial.calibration.take();
        Ok(model)
    }

    pub fn run(&self, all: Labelled, run: Run, observers: &mut Observers, team: &Team) -> Result<Model> {
        let (Run { settings, schedule, validation, holds_out, binned }, method) = (run, self.wishes.method);
        let factors = settings
            .class_weight
            .as_ref()
            .map(|by| weights::class_factors(by, self.classes.as_ref(), &all))
            .transpose()?;
        let (training, validation) = match validation {
            None if holds_out => {
                let (training, held) =
                    holdout::hold_out(&all, &self.loss.goal, settings.validation_fraction, self.key().child(0))?;
                (training, Some((self.table, held)))
            }
            given => (all, given),
        };
        let origin = Origin::find(self, settings)?;
        let part = |table, labelled| Part::new(table, labelled, factors.as_deref(), &self.loss, origin.as_ref(), team);
        let training = part(self.table, training)?;
        let validation =
            validation.map(|(table, labelled)| part(table, labelled)).transpose().map_err(Error::in_validation)?;
        let job = Job {
            course: self,
            settings,
            schema: &self.schema,
            classes: self.shape.classes(),
            loss: &self.loss,
            training: &training,
            validation: validation.as_ref(),
            holds_out,
            origin: origin.as_ref(),
            binned,
            key: self.key().child(1),
            team,
        };
        let monitor = &mut Monitor::new(job, schedule, observers);
        let basis = || Basis::plan(self.table, &self.schema, &training.labelled.rows, Admission::AllRows, team);
        let outcome = match (method, self.base, self.wishes.weak_learner) {
            (Method::Linear, ..) => linear::fit(job, basis()?, monitor),
            (_, Base::Linear, _) => combine(LinearModels::new(job, basis()?)?, job, monitor),
            (_, _, Some(weak_learner)) => combine(Custom { weak_learner, job }, job, monitor),
            (Method::Boosting, ..) => boosting::boost_trees(job, monitor),
            _ => combine(Trees::new(job)?, job, monitor),
        };
        let mut model = job.model(outcome?, monitor, monitor.rounds_to_keep())?;
        if let Some(Part { table, labelled, .. }) = &validation {
            model.validate_on(table, labelled, settings.scoring.as_slice(), team).map_err(Error::in_validation)?;
        }
        Ok(model)
    }
}

fn combine(weak: impl Weak, job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    match job.course.wishes.method {
        Method::Boosting => boosting::boost_any(weak, job, monitor),
        Method::AdaBoost if job.classes == 0 => adaboost::regress(weak, job, monitor),
        Method::AdaBoost => adaboost::classify(weak, job, monitor),
        _ => bagging::bag(weak, job, monitor),
    }
}
