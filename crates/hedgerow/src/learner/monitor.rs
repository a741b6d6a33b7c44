//! Watches training round by round: keeps the history, reports progress and decides when to stop.

use std::ops::ControlFlow;

use crate::metric::Outcomes;
use crate::model::{History, Labelled};
use crate::params::Settings;
use crate::{Error, Method, Result};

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
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "round {}", self.round)?;
        let losses = [("training", self.training_loss), ("validation", self.validation_loss)];
        let measured = losses.into_iter().filter_map(|(rows, loss)| Some((rows, loss?)));
        measured.zip([':', ',']).try_for_each(|((rows, loss), mark)| write!(formatter, "{mark} {rows} loss {loss:.5e}"))
    }
}

/// A loss this many times the best constant's can only come from steps that overshoot more each round.
const DIVERGED: f64 = 1e3;

/// The round that early stopping would keep.
#[derive(Clone, Copy)]
struct Best {
    /// The validation score, negated if higher is better.
    score: f64,
    loss: f64,
    round: usize,
}

pub struct Monitor<'a> {
    settings: &'a Settings,
    validation: Option<&'a Labelled>,
    report: &'a mut dyn FnMut(Progress),
    pub history: History,
    rounds: usize,
    max_rounds: usize,
    /// A training loss above this has diverged.
    ceiling: f64,
    best: Option<Best>,
}

impl<'a> Monitor<'a> {
    pub fn new(
        settings: &'a Settings,
        method: Method,
        validation: Option<&'a Labelled>,
        report: &'a mut dyn FnMut(Progress),
    ) -> Self {
        let max_rounds = if method == Method::Linear { settings.max_iter } else { settings.n_estimators };
        Self {
            settings,
            validation,
            report,
            history: History::default(),
            rounds: 0,
            max_rounds,
            ceiling: f64::MAX,
            best: None,
        }
    }

    /// Gives the training loss of the best constant, which later ones should not be far above.
    pub fn expect_below(&mut self, loss: f64) {
        self.ceiling = DIVERGED * loss;
    }

    /// Notes a round and reports it.
    pub fn count_round(&mut self, training_loss: Option<f64>, validation_loss: Option<f64>) {
        self.rounds += 1;
        self.history.training_loss.extend(training_loss);
        self.history.validation_loss.extend(validation_loss);
        (self.report)(Progress { round: self.rounds, max_rounds: self.max_rounds, training_loss, validation_loss });
    }

    /// Counts a round, and says whether to go on. It asks for the validation rows' predictions only if a metric needs them.
    pub fn record(
        &mut self,
        training_loss: Option<f64>,
        validation_loss: Option<f64>,
        predictions: impl FnOnce() -> Result<Vec<f64>>,
    ) -> Result<ControlFlow<()>> {
        let Settings { learning_rate, scoring, early_stopping, n_iter_no_change, tol, .. } = *self.settings;
        if training_loss.is_some_and(|loss| loss.is_nan() || loss > self.ceiling) {
            return Err(Error::diverging_rate(learning_rate));
        }
        self.count_round(training_loss, validation_loss);
        let round = self.rounds;

        let Some((validation, loss)) = self.validation.zip(validation_loss) else {
            return Ok(ControlFlow::Continue(()));
        };
        let mut score = loss;
        if let Some(metric) = scoring {
            let outcomes = Outcomes {
                predictions: &predictions()?,
                targets: &validation.targets,
                weights: validation.weights.as_deref(),
            };
            let undefined = || {
                Error::parameter(
                    "scoring",
                    format!("\"{metric}\" is undefined: the validation rows all have one target"),
                )
            };
            let value = metric.measure(&outcomes).ok_or_else(undefined)?;
            self.history.validation_score.push(value);
            score = if metric.rises() { -value } else { value };
        }
        // The loss breaks ties, since accuracy can stand still for many rounds while the model improves.
        let improves = |new: f64, old: f64| new < old - tol * old.abs();
        let beats = |best: Best| improves(score, best.score) || (score <= best.score && improves(loss, best.loss));
        if early_stopping && self.best.is_none_or(beats) {
            self.best = Some(Best { score, loss, round });
        }
        Ok(if round - self.rounds_to_keep() >= n_iter_no_change {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }

    /// The rounds up to the best under early stopping, and otherwise all.
    pub fn rounds_to_keep(&self) -> usize {
        self.best.map_or(self.rounds, |best| best.round)
    }
}
