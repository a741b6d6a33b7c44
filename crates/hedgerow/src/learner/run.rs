//! One run of a course, by one recipe, on rows that have been split already.

use std::time::Instant;

use super::course::Course;
use super::derivation::Derivation;
use super::examples::{Part, Verdict};
use super::fit::RateSchedule;
use super::holdout::Split;
use super::ideas::Idea;
use super::job::{Binned, Job, Outcome};
use super::monitor::{Monitor, Observers};
use super::origin::Origin;
use super::recipe::Recipe;
use super::statistic::StandIns;
use super::weak::{Custom, LinearModels, Trees, Weak};
use super::{adaboost, bagging, boosting, checks, committee, linear, weights};
use crate::kernel::random::Key;
use crate::linear::{Admission, Basis};
use crate::loss::{Loss, Setup};
use crate::model::{Labelled, Model};
use crate::params::{Base, Settings};
use crate::table::Table;
use crate::threads::Team;
use crate::{Error, Method, Result};

/// How one run of a course may differ from another.
pub struct Run<'a> {
    pub settings: &'a Settings,
    /// Those that the model remembers.
    pub recorded: &'a Settings,
    pub ideas: &'a [Idea],
    pub key: Key,
    pub schedule: Option<&'a RateSchedule<'a>>,
    pub validation: Option<(&'a Table<'a>, Labelled)>,
    /// Whether the validation rows were taken from the training table.
    pub holds_out: bool,
    /// The folds to average, each with the rows that it learns from and is validated on.
    pub folds: Vec<Split>,
    pub binned: Option<&'a Binned<'a>>,
    pub started: Instant,
    /// Whether it only tries a recipe out. It then starts afresh, and watches nothing but the loss.
    pub is_pilot: bool,
}

pub struct Trained {
    pub model: Model,
    /// On the validation rows, if there were any.
    pub verdict: Option<Verdict>,
    /// By the user, or for lack of time.
    pub was_stopped: bool,
}

impl<'a> Run<'a> {
    /// A run on all the rows that it is given, which starts now.
    pub fn new(Recipe { settings, ideas, key }: &'a Recipe) -> Self {
        Self {
            settings,
            recorded: settings,
            ideas,
            key: *key,
            schedule: None,
            validation: None,
            holds_out: false,
            folds: Vec::new(),
            binned: None,
            started: Instant::now(),
            is_pilot: false,
        }
    }

    pub fn on(self, course: &Course, training: Labelled, observers: &mut Observers, team: &Team) -> Result<Trained> {
        let Self { settings, recorded, ideas, key, schedule, validation, holds_out, folds, binned, started, is_pilot } =
            self;
        checks::signal(&training, &course.loss.goal)?;
        let held = validation.iter().filter(|_| holds_out && folds.is_empty()).map(|(_, held)| held);
        let factors = settings
            .class_weight
            .as_ref()
            .map(|by| weights::class_factors(by, course.classes.as_ref(), [&training].into_iter().chain(held), team))
            .transpose()?;
        let setup = Setup { shape: course.shape, settings, smooth: false };
        let own_loss = (settings.loss != course.settings.loss).then(|| Loss::built_in(&setup)).transpose()?;
        let loss = own_loss.as_ref().unwrap_or(&*course.loss);
        let origin = if is_pilot { None } else { Origin::find(course, settings, recorded)? };
        let earlier = origin.as_ref().map(|origin| &origin.model);
        let derivation = &Derivation::fit(ideas, course, &training, earlier, settings.max_bins, team)?;

        let part = |table, labelled, (fold, folds): (usize, usize), stand_ins: StandIns| {
            let own = earlier.map(|model| committee::member(model, fold, folds, &stand_ins));
            Part::new(table, labelled, factors.as_deref(), loss, (own.as_ref(), stand_ins), team)
        };
        let count = folds.len();
        let folds = team.try_map(folds.into_iter().enumerate(), |(at, (learned, held)), _| {
            let stand_ins =
                derivation.stand_ins(&training, &learned.rows, course.key().child(4).child(at), &team.share(count))?;
            Ok([
                part(course.table, learned, (at, count), stand_ins.clone())?,
                part(course.table, held, (at, count), stand_ins)?,
            ])
        })?;
        let training = part(course.table, training, (0, 1), derivation.for_all_rows.clone())?;
        let validation = validation.map(|(table, labelled)| part(table, labelled, (0, 1), StandIns::default()));
        let validation = validation.transpose().map_err(Error::in_validation)?;
        let job = Job {
            course,
            settings,
            recorded,
            schema: &course.schema,
            classes: course.shape.classes(),
            loss,
            metric: course.wishes.metric.filter(|_| !is_pilot),
            derivation,
            training: &training,
            validation: validation.as_ref(),
            holds_out,
            folds: &folds,
            origin: origin.as_ref(),
            binned: binned.filter(|binned| binned.max_bins == settings.max_bins),
            key,
            team,
        };
        let mut monitor = Monitor::new(job, schedule, started, observers);
        let model = job.model(learn(job, &mut monitor)?, &monitor, monitor.rounds_to_keep())?;
        let scores = job.with_validation(|Part { table, labelled, .. }| match folds.is_empty() {
            true => model.raw_tiles(table, &labelled.rows, team),
            false => committee::out_of_fold(&model, job),
        })?;
        let was_stopped = monitor.was_stopped;
        Ok(Trained { model, verdict: validation.zip(scores).map(|(part, scores)| part.judged(scores)), was_stopped })
    }
}

fn learn(job @ Job { course, training, team, .. }: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let basis = || Basis::plan(course.table, &course.schema, &training.labelled.rows, Admission::AllRows, team);
    match (course.wishes.method, course.base, course.wishes.weak_learner) {
        (Method::Linear, ..) => linear::fit(job, basis()?, monitor),
        (_, Base::Linear, _) => combine(LinearModels::new(job, basis()?)?, job, monitor),
        (_, _, Some(weak_learner)) => combine(Custom { weak_learner, job }, job, monitor),
        (Method::Boosting, ..) => boosting::boost_trees(job, monitor),
        _ => combine(Trees::new(job)?, job, monitor),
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
