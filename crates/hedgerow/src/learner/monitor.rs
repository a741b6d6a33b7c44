//! Watches training round by round: keeps the history, reports progress, sets the rate and decides when to stop.

use std::time::Instant;

use super::fit::RateSchedule;
use super::job::Job;
use super::origin::Source;
use crate::kernel::math::cosine_fall;
use crate::metric::Outcomes;
use crate::model::{Best, History, Standing};
use crate::params::Settings;
use crate::tree::Losses;
use crate::{Error, Goal, Method, Result, Schedule};

/// The state of training after a round.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The rounds done so far.
    pub round: usize,
    /// The most rounds that there will be.
    pub max_rounds: usize,
    /// The mean loss of the training rows, if it is measured.
    pub training_loss: Option<f64>,
    /// The mean loss of the validation rows, if there are any.
    pub validation_loss: Option<f64>,
    /// The watched rows' value of the `scoring` metric, if there is one.
    pub score: Option<f64>,
    /// The seconds since the fit began.
    pub seconds: f64,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "round {}", self.round)?;
        let figures =
            [("training loss", self.training_loss), ("validation loss", self.validation_loss), ("score", self.score)];
        let measured = figures.into_iter().filter_map(|(name, figure)| Some((name, figure?)));
        measured
            .zip([':', ',', ','])
            .try_for_each(|((name, figure), mark)| write!(formatter, "{mark} {name} {figure:.5e}"))
    }
}

type Observer<'a, T> = Option<Box<dyn FnMut(Progress) -> T + 'a>>;

#[derive(Default)]
pub struct Observers<'a> {
    pub report: Observer<'a, ()>,
    pub is_enough: Observer<'a, Result<bool>>,
}

/// A loss this many times the first can only come from steps that overshoot more each round.
const DIVERGED: f64 = 1e3;

/// An adaptive rate falls no lower than this share of the first.
const LEAST_RATE_SHARE: f64 = 1.0 / 1024.0;

pub struct Monitor<'a, 'o> {
    job: Job<'a>,
    schedule: Option<&'a RateSchedule<'a>>,
    started: Instant,
    observers: &'a mut Observers<'o>,
    pub history: History,
    pub standing: Standing,
    /// A training loss above this has diverged.
    ceiling: f64,
    /// The highest rate so far, which is the one to blame.
    highest_rate: f64,
    /// By the user, or for lack of time.
    pub was_stopped: bool,
    /// Whether any process could do that, once they have been asked. If none could, they need not confer every round.
    may_be_stopped: Option<bool>,
}

impl<'a, 'o> Monitor<'a, 'o> {
    pub fn new(
        job: Job<'a>,
        schedule: Option<&'a RateSchedule<'a>>,
        started: Instant,
        observers: &'a mut Observers<'o>,
    ) -> Self {
        let (rounds, inherited) = job.origin.map_or((0, 0), |origin| (origin.own, origin.inherited));
        let standing = Standing { rounds, inherited, last_cut: rounds, ..Standing::default() };
        let highest_rate = if schedule.is_some() { 0.0 } else { job.settings.learning_rate };
        let history = History::default();
        Self {
            job,
            schedule,
            started,
            observers,
            history,
            standing,
            ceiling: f64::MAX,
            highest_rate,
            was_stopped: false,
            may_be_stopped: None,
        }
    }

    /// Takes the losses before boosting's first round. If they are those that an earlier run ended with, these are the
    /// same rows, and that run's history and standing carry over.
    pub fn begin(&mut self, losses: Losses, predictions: impl FnOnce() -> Result<Vec<f64>>) -> Result<()> {
        if !losses.training.is_finite() {
            return Err(Error::Data(
                "the loss is not finite before the first round; check the offsets and init".into(),
            ));
        }
        // A user's loss may be near zero without being at its least, and so may 1 - NDCG.
        let is_bounded_below = self.job.course.wishes.loss.is_none() && self.job.loss.goal != Goal::Order;
        self.ceiling = if is_bounded_below && losses.training > 0.0 { DIVERGED * losses.training } else { f64::MAX };
        let Some(origin) = self.job.origin else { return Ok(()) };
        let (score, training) = (self.score(predictions)?, origin.model.training());
        let earlier =
            origin.standing().map(|standing| (standing, training.history.without_last(standing.rounds - origin.own)));
        let is_same = |series: &[f64], loss: Option<f64>| match (series.last(), loss) {
            (Some(last), Some(loss)) => (last - loss).abs() <= 1e-12 * loss.abs(),
            (last, loss) => last.is_none() && loss.is_none(),
        };
        let earlier = earlier.filter(|(_, history)| {
            training.rows == self.job.training.labelled.total()
                && is_same(&history.training_loss, Some(losses.training))
                && is_same(&history.validation_loss, losses.validation)
        });
        match earlier {
            None if origin.source == Source::Checkpoint => {
                return Err(origin.source.refusal("it was trained on other rows"));
            }
            Some((standing, history)) if origin.source == Source::Checkpoint => {
                let scores =
                    if losses.validation.is_some() { &history.validation_score } else { &history.training_score };
                if !is_same(scores, score) {
                    return Err(origin.source.refusal("it was scored by another metric"));
                }
                // An adaptive rate depends on more than the round.
                for round in (0..standing.rounds).filter(|_| self.job.settings.schedule != Schedule::Adaptive) {
                    if let Some(taken) = history.rate_of(round, standing.rounds)
                        && taken != self.rate_of(round)?
                    {
                        return Err(origin.source.refusal(format!("its learning rate in round {round} was {taken}")));
                    }
                }
                (self.standing, self.history) = (standing, history);
            }
            earlier => {
                // The earlier model's rounds are all kept, and new ones must improve on them.
                self.note(score, losses.validation.unwrap_or(losses.training));
                if let Some((standing, history)) = earlier {
                    let (best, rounds) = (standing.best.filter(|_| !self.job.settings.early_stopping), origin.own);
                    let best = best.or(self.standing.best);
                    (self.standing, self.history) =
                        (Standing { rounds, best, last_cut: standing.last_cut.min(rounds), ..standing }, history);
                }
            }
        }
        Ok(())
    }

    /// The number of the next round, unless training is over.
    pub fn next_round(&self) -> Option<usize> {
        let Settings { n_estimators, n_iter_no_change, .. } = *self.job.settings;
        let rounds = self.standing.rounds;
        (rounds < n_estimators && rounds - self.rounds_to_keep() < n_iter_no_change && !self.was_stopped)
            .then_some(rounds)
    }

    /// The next round's learning rate, which is noted.
    pub fn rate(&mut self) -> Result<f64> {
        let rate = self.rate_of(self.standing.rounds)?;
        self.highest_rate = self.highest_rate.max(rate);
        self.history
            .learning_rate
            .extend((self.schedule.is_some() || self.job.settings.schedule != Schedule::Constant).then_some(rate));
        Ok(rate)
    }

    fn rate_of(&self, round: usize) -> Result<f64> {
        let &Settings { learning_rate, schedule, n_estimators, .. } = self.job.settings;
        let given = self.schedule.map_or(Ok(learning_rate), |schedule| schedule(round))?;
        if !(0.0..=1e6).contains(&given) {
            return Err(Error::parameter(
                "learning_rate",
                format!("must be from 0 to 1,000,000, but is {given} for round {round}"),
            ));
        }
        let progress = round as f64 / n_estimators as f64;
        let share = match schedule {
            Schedule::Constant => 1.0,
            Schedule::Linear => 1.0 - progress,
            Schedule::Cosine => cosine_fall(progress),
            Schedule::Adaptive => self.standing.rate_share,
        };
        Ok(given * share)
    }

    /// Notes a round and reports it.
    pub fn count_round(
        &mut self,
        training_loss: Option<f64>,
        validation_loss: Option<f64>,
        score: Option<f64>,
    ) -> Progress {
        let (Job { settings, course, validation, .. }, History { validation_score, training_score, .. }) =
            (self.job, &mut self.history);
        if validation.is_some() { validation_score } else { training_score }.extend(score);
        self.history.training_loss.extend(training_loss);
        self.history.validation_loss.extend(validation_loss);
        self.standing.rounds += 1;
        let progress = Progress {
            round: self.standing.rounds,
            max_rounds: if course.wishes.method == Method::Linear { settings.max_iter } else { settings.n_estimators },
            training_loss,
            validation_loss,
            score,
            seconds: self.started.elapsed().as_secs_f64(),
        };
        self.observers.report.iter_mut().for_each(|report| report(progress));
        progress
    }

    /// Counts a round and judges it. It asks for the watched rows' predictions only if a metric needs them.
    pub fn record(
        &mut self,
        training_loss: Option<f64>,
        validation_loss: Option<f64>,
        predictions: impl FnOnce() -> Result<Vec<f64>>,
    ) -> Result<()> {
        if training_loss.is_some_and(|loss| loss.is_nan() || loss > self.ceiling) {
            return Err(Error::diverging_rate(self.highest_rate));
        }
        let score = self.score(predictions)?;
        let progress = self.count_round(training_loss, validation_loss, score);
        validation_loss.or(training_loss).inspect(|&loss| self.note(score, loss));
        let is_over = self.observers.is_enough.as_mut().map_or(Ok(false), |is_enough| is_enough(progress))?
            || self.job.settings.max_time.is_some_and(|seconds| progress.seconds >= seconds);
        let peers = self.job.targets().peers();
        if self.may_be_stopped.is_none() {
            let may = self.observers.is_enough.is_some() || self.job.settings.max_time.is_some();
            self.may_be_stopped = Some(peers.any(may)?);
        }
        self.was_stopped = self.may_be_stopped == Some(true) && peers.any(is_over)?;
        Ok(())
    }

    /// The `scoring` metric of the validation rows or, in gradient boosting without any, of the training rows.
    fn score(&self, predictions: impl FnOnce() -> Result<Vec<f64>>) -> Result<Option<f64>> {
        let Job { course, settings, metric: own, loss, training, validation, team, .. } = self.job;
        let watched = validation.or((course.wishes.method == Method::Boosting).then_some(training));
        let Some(watched) = watched.filter(|_| settings.scoring.is_some() || own.is_some()) else {
            return Ok(None);
        };
        let outcomes = Outcomes { predictions: &predictions()?, goal: &loss.goal, truth: watched.labelled.truth(team) };
        let Some(metric) = settings.scoring else {
            return own
                .map(|metric| outcomes.whole(|all| all.measure_by(metric, course.classes.as_deref())))
                .transpose();
        };
        let undefined = || {
            Error::parameter(
                "scoring",
                format!("\"{metric}\" is undefined: the rows that it judges all have one target"),
            )
        };
        outcomes.whole(|all| metric.measure(all))?.ok_or_else(undefined).map(Some)
    }

    /// Sees whether the latest round is the best, and cuts an adaptive rate if none has been for a while.
    fn note(&mut self, score: Option<f64>, loss: f64) {
        let Settings { scoring, tol, n_iter_no_change, .. } = *self.job.settings;
        let rises =
            || scoring.map_or_else(|| self.job.metric.is_some_and(|metric| metric.rises()), |metric| metric.rises());
        let score = score.map_or(loss, |score| if rises() { -score } else { score });
        let Standing { rounds: round, best, rate_share, last_cut, .. } = &mut self.standing;
        // The loss breaks ties, since accuracy can stand still for many rounds while the model improves.
        let improves = |new: f64, old: f64| new < old - tol * old.abs();
        match *best {
            Some(best) if !(improves(score, best.score) || (score <= best.score && improves(loss, best.loss))) => {
                if *round - best.round.max(*last_cut) >= (n_iter_no_change / 4).max(2) {
                    (*rate_share, *last_cut) = ((*rate_share / 2.0).max(LEAST_RATE_SHARE), *round);
                }
            }
            _ => *best = Some(Best { score: score.clamp(f64::MIN, f64::MAX), loss: loss.min(f64::MAX), round: *round }),
        }
    }

    /// The rounds to keep that were not done before this fit began.
    pub fn new_rounds_to_keep(&self) -> usize {
        self.rounds_to_keep().saturating_sub(self.job.origin.map_or(0, |origin| origin.own))
    }

    /// The rounds up to the best under early stopping, and otherwise all.
    pub fn rounds_to_keep(&self) -> usize {
        self.standing.best.filter(|_| self.job.settings.early_stopping).map_or(self.standing.rounds, |best| best.round)
    }
}
