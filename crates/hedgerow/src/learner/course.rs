//! Sets a way of learning up for a dataset, and runs it on some of the rows.

use std::time::Instant;

use serde_json::{Map, Value};

use super::examples::{Part, read_targets};
use super::fit::{RateSchedule, Wishes};
use super::heritage::{self, Acquaintance};
use super::holdout::Split;
use super::job::{Binned, Job, Outcome};
use super::monitor::{Monitor, Observers};
use super::origin::Origin;
use super::preset::{self, Situation};
use super::weak::{Custom, LinearModels, Trees, Weak};
use super::{adaboost, bagging, boosting, checks, committee, holdout, linear, weights};
use crate::kernel::random::Key;
use crate::linear::{Admission, Basis};
use crate::loss::{self, Curvature, Loss, Setup, Shape};
use crate::model::{Classes, Dataset, Fingerprint, Labelled, Model, Training};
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
    /// What the preset would choose if no rows could be held out, where holding them out was its own idea.
    fallback: Option<Settings>,
    pub loss: Loss<'a>,
    pub constraints: Constraints,
    pub fingerprint: Fingerprint,
    acquaintance: Acquaintance,
}

/// How one run of a course may differ from another.
pub struct Run<'a> {
    pub settings: &'a Settings,
    /// Those that the model remembers.
    pub recorded: &'a Settings,
    pub schedule: Option<&'a RateSchedule<'a>>,
    pub validation: Option<(&'a Table<'a>, Labelled)>,
    /// Whether the validation rows were taken from the training table.
    pub holds_out: bool,
    /// The folds to average, each with the rows that it learns from and is validated on.
    pub folds: Vec<Split>,
    pub binned: Option<&'a Binned<'a>>,
    pub started: Instant,
}

impl<'a> Course<'a> {
    /// With the dataset's rows.
    pub fn new(wishes: &'a Wishes, data: Dataset<'a>, has_validation: bool, team: &Team) -> Result<(Self, Labelled)> {
        let (method, base, earlier) = (wishes.method, checks::base(wishes)?, wishes.warm_start.or(wishes.init));
        let params =
            earlier.map_or(Ok(wishes.params.clone()), |model| heritage::inherit(wishes, base, model, data.table))?;
        params.check_scope(method, base)?;
        let (classes, shape, all) = read_targets(data, wishes.task, &params, earlier, team)?;
        checks::wishes(wishes, data, shape)?;

        let situation = Situation {
            method,
            base,
            shape,
            rows: all.len(),
            has_validation,
            can_hold_out: true,
            can_fold: all.times.is_none()
                && earlier.map_or(Ok(true), |model| heritage::has_folded(model, &all, team))?,
            columns: data.table.columns().len(),
            targets: Some(all.truth(team)),
            custom_loss: wishes
                .loss
                .map(|loss| if loss.hessian(&[], &[]).is_some() { Curvature::Exact } else { Curvature::Flat }),
        };
        let settings = preset::settings(&params, &situation)?;
        let is_own_idea =
            settings.early_stopping && params.early_stopping.is_none() && settings.schedule != Schedule::Adaptive;
        let fallback = is_own_idea
            .then(|| preset::settings(&params, &Situation { can_hold_out: false, ..situation }))
            .transpose()?;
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
        let (table, fingerprint) = (data.table, Fingerprint::of(&all.targets, team)?.with_units(&all, team)?);
        let acquaintance = earlier.map_or(Ok(Acquaintance::None), |model| {
            Acquaintance::of(model, &all, (&settings, &schema), &loss.goal, team)
        })?;
        Ok((
            Self {
                wishes,
                base,
                table,
                schema,
                classes,
                shape,
                settings,
                fallback,
                loss,
                constraints,
                fingerprint,
                acquaintance,
            },
            all,
        ))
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
    pub fn record(&self, settings: &Settings) -> Map<String, Value> {
        let Wishes { method, loss, metric, schedule, init, .. } = *self.wishes;
        let own = [
            ("loss", loss.is_some()),
            ("scoring", metric.is_some()),
            ("learning_rate", schedule.is_some()),
            ("init", init.is_some()),
        ];
        let mut record = settings.record(method, self.base);
        record.extend(own.into_iter().filter(|&(_, is_own)| is_own).map(|(name, _)| (name.into(), "custom".into())));
        record
    }

    pub fn key(&self) -> Key {
        Key(self.settings.random_state.unwrap_or(0))
    }

    /// A run on all the rows that it is given, which starts now.
    fn run_with<'r>(&'r self, settings: &'r Settings, binned: Option<&'r Binned>) -> Run<'r> {
        let (schedule, started) = (self.wishes.schedule, Instant::now());
        Run {
            settings,
            recorded: settings,
            schedule,
            validation: None,
            holds_out: false,
            folds: Vec::new(),
            binned,
            started,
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
        if let Some(folds) = self.folds(&all, team)? {
            let (validation, run) = (Some((self.table, all.clone())), self.run_with(&self.settings, binned));
            return self.run(all, Run { validation, holds_out: true, folds, ..run }, observers, team);
        }
        let alone = &Settings { averaged_folds: 1, ..self.settings.clone() };
        let (Settings { early_stopping, schedule, validation_fraction, .. }, run) =
            (alone, self.run_with(alone, binned));
        if validation.is_some() || *validation_fraction == 0.0 || !(*early_stopping || *schedule == Schedule::Adaptive)
        {
            return self.run(all, Run { validation, ..run }, observers, team);
        }
        let is_worthwhile = self.fallback.is_none() || holdout::is_ample(&all, &self.loss.goal);
        let split =
            if is_worthwhile && self.acquaintance != Acquaintance::Learned { self.hold_out(&all)? } else { None };
        match (split, &self.fallback) {
            (Some((training, held)), _) => {
                let all = all.times.is_some().then_some(all);
                let run = Run { validation: Some((self.table, held)), holds_out: true, ..run };
                match all {
                    Some(all) => self.rehearse_and_run(training, all, run, observers, team),
                    None => self.run(training, run, observers, team),
                }
            }
            (None, Some(settings)) => self.run(all, self.run_with(settings, binned), observers, team),
            (None, None) if self.acquaintance == Acquaintance::Learned => {
                let problem = "cannot hold out rows that the earlier model has learned from; give validation data, or turn it off";
                Err(Error::parameter("early_stopping", problem))
            }
            (None, None) => {
                let problem = format!(
                    "of {validation_fraction} holds out none of {} rows, given their classes, groups and times; raise it, or turn early_stopping off",
                    all.len()
                );
                Err(Error::parameter("validation_fraction", problem))
            }
        }
    }

    /// The folds to average, unless there is to be one model. The preset gives up its own idea where the rows do not suit it.
    fn folds(&self, all: &Labelled, team: &Team) -> Result<Option<Vec<Split>>> {
        let (count, goal, is_asked) =
            (self.settings.averaged_folds, &self.loss.goal, self.wishes.params.averaged_folds.is_some());
        let give_up =
            |problem: String| if is_asked { Err(Error::parameter("averaged_folds", problem)) } else { Ok(None) };
        if count == 1 {
            return Ok(None);
        } else if self.acquaintance != Acquaintance::None {
            return give_up("must be 1, or else deal the same rows into the same folds as the earlier model's".into());
        } else if !holdout::fills_folds(all, goal, count) {
            return give_up(format!("of {count} needs {} rows, groups, queries or events", 2 * count));
        }
        let folding = holdout::deal(all, goal, count, self.key().child(0))?;
        let folds = team.try_map(0..count, |fold, _| folding(fold))?;
        let Some(classes) = self.classes.as_ref().filter(|_| !is_asked) else { return Ok(Some(folds)) };
        let factors = self.settings.class_weight.as_ref().map(|by| weights::class_factors(by, Some(classes), [all]));
        let factors = factors.transpose()?.unwrap_or_else(|| vec![1.0; classes.len()]);
        Ok(holdout::judge_fairly(&folds, &factors).then_some(folds))
    }

    fn hold_out(&self, all: &Labelled) -> Result<Option<Split>> {
        holdout::hold_out(all, &self.loss.goal, self.settings.validation_fraction, self.key().child(0))
    }

    /// A model that is fitted only to be scored on rows that are held out, if any can be.
    pub fn trial(&self, all: &Labelled, team: &Team) -> Result<Option<Model>> {
        let Some((training, held)) = self.hold_out(all)? else { return Ok(None) };
        let settings = &Settings { checkpoint: None, ..self.settings.clone() };
        let run = Run { validation: Some((self.table, held)), holds_out: true, ..self.run_with(settings, None) };
        self.run(training, run, &mut Observers::default(), team).map(Some)
    }

    /// The latest rows say most about the future. So they only choose the rounds, which are then taken on all rows.
    fn rehearse_and_run(
        &self,
        training: Labelled,
        all: Labelled,
        run: Run,
        observers: &mut Observers,
        team: &Team,
    ) -> Result<Model> {
        let (binned, max_time) = (run.binned, self.settings.max_time.map(|seconds| seconds / 2.0));
        let rehearsal = self
            .run(training, Run { settings: &Settings { max_time, ..self.settings.clone() }, ..run }, observers, team)?
            .parts;
        let (standing, history) = (rehearsal.training.standing.unwrap_or_default(), &rehearsal.training.history);
        let as_before =
            |round: usize| Ok(history.rate_of(round, standing.rounds).unwrap_or(self.settings.learning_rate));
        let settings = &Settings {
            n_estimators: rehearsal.members.rounds() - standing.inherited,
            early_stopping: false,
            schedule: Schedule::Constant,
            max_time: None,
            checkpoint: None,
            ..self.settings.clone()
        };
        let mut model = self.run(
            all,
            Run { schedule: Some(&as_before), ..self.run_with(settings, binned) },
            &mut Observers::default(),
            team,
        )?;
        let Training { rows, estimator_weights, estimator_errors, .. } = std::mem::take(&mut model.parts.training);
        model.parts.training = Training { rows, estimator_weights, estimator_errors, ..rehearsal.training };
        model.parts.calibration = rehearsal.calibration;
        Ok(model)
    }

    fn run(&self, training: Labelled, run: Run, observers: &mut Observers, team: &Team) -> Result<Model> {
        let (Run { settings, recorded, schedule, validation, holds_out, folds, binned, started }, method) =
            (run, self.wishes.method);
        checks::signal(&training, &self.loss.goal)?;
        let held = validation.iter().filter(|_| holds_out && folds.is_empty()).map(|(_, held)| held);
        let factors = settings
            .class_weight
            .as_ref()
            .map(|by| weights::class_factors(by, self.classes.as_ref(), [&training].into_iter().chain(held)))
            .transpose()?;
        let origin = Origin::find(self, settings, recorded)?;
        let earlier = origin.as_ref().map(|origin| &origin.model);
        let part_after = |table, labelled, earlier: Option<&Model>| {
            Part::new(table, labelled, factors.as_deref(), &self.loss, earlier, team)
        };
        let part = |table, labelled| part_after(table, labelled, earlier);
        let count = folds.len();
        let folds = team.try_map(folds.into_iter().enumerate(), |(at, (training, held)), _| {
            let own = earlier.map(|model| committee::member(model, at, count));
            Ok([part_after(self.table, training, own.as_ref())?, part_after(self.table, held, own.as_ref())?])
        })?;
        let training = part(self.table, training)?;
        let validation =
            validation.map(|(table, labelled)| part(table, labelled)).transpose().map_err(Error::in_validation)?;
        let job = Job {
            course: self,
            settings,
            recorded,
            schema: &self.schema,
            classes: self.shape.classes(),
            loss: &self.loss,
            training: &training,
            validation: validation.as_ref(),
            holds_out,
            folds: &folds,
            origin: origin.as_ref(),
            binned,
            key: self.key().child(1),
            team,
        };
        let monitor = &mut Monitor::new(job, schedule, started, observers);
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
            let predictions = match folds.is_empty() {
                true => model.predict_rows(table, &labelled.rows, team).map_err(Error::in_validation)?.values,
                false => committee::out_of_fold(&model, job)?,
            };
            model
                .validate_by(&predictions, labelled, settings.scoring.as_slice(), team)
                .map_err(Error::in_validation)?;
            // An earlier model may have learned from these rows, and intervals would then be too narrow.
            model.parts.calibration.take_if(|_| holds_out && self.acquaintance == Acquaintance::Unknown);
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
