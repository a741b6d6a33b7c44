//! Watches training round by round: keeps the history, reports progress and decides when to stop.

use std::ops::ControlFlow;

use crate::metric::Outcomes;
use crate::model::{History, Labelled};
use crate::params::Settings;
use crate::tree::Losses;
use crate::{Error, Result};

/// The state of training after a round.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The rounds done so far.
    pub round: usize,
    /// The most rounds that there will be.
    pub max_rounds: usize,
    /// The mean loss of the training rows.
    pub training_loss: f64,
    /// The mean loss of the validation rows, if there are any.
    pub validation_loss: Option<f64>,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "round {}: training loss {:.5e}", self.round, self.training_loss)?;
        self.validation_loss.map_or(Ok(()), |loss| write!(formatter, ", validation loss {loss:.5e}"))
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
    /// The training loss of the best constant.
    start: f64,
    best: Option<Best>,
}

impl<'a> Monitor<'a> {
    pub fn new(settings: &'a Settings, validation: Option<&'a Labelled>, report: &'a mut dyn FnMut(Progress)) -> Self {
        Self { settings, validation, report, history: History::default(), start: 0.0, best: None }
    }

    pub fn start(&mut self, losses: Losses) {
        self.start = losses.training;
    }

    /// Records a round. It asks for the validation rows' predictions only if a metric needs them.
    pub fn record(
        &mut self,
        losses: Losses,
        predictions: impl FnOnce() -> Result<Vec<f64>>,
    ) -> Result<ControlFlow<()>> {
        let Settings { n_estimators, learning_rate, scoring, early_stopping, n_iter_no_change, tol, .. } =
            *self.settings;
        self.history.training_loss.push(losses.training);
        self.history.validation_loss.extend(losses.validation);
        let round = self.history.training_loss.len();
        if !losses.training.is_finite() || losses.training > DIVERGED * self.start {
            return Err(Error::parameter(
                "learning_rate",
                format!("of {learning_rate} makes training diverge; lower it"),
            ));
        }
        (self.report)(Progress {
            round,
            max_rounds: n_estimators,
            training_loss: losses.training,
            validation_loss: losses.validation,
        });

        let Some((validation, loss)) = self.validation.zip(losses.validation) else {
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
        self.best.map_or(self.history.training_loss.len(), |best| best.round)
    }
}
