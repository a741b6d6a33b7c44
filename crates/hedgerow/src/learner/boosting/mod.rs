//! Gradient descent in function space (Friedman, "Greedy function approximation", 2001).

mod any;
mod checkpoint;
mod leaves;
mod trees;

pub use any::boost_any;
pub use trees::boost_trees;

use super::job::Job;
use super::monitor::Monitor;
use crate::descent::best_length;
use crate::kernel::random::Key;
use crate::loss::Curvature;
use crate::tree::Losses;
use crate::{Init, LineSearch, Result};

/// Fits simple functions to the gradient of a loss, and keeps the rows' scores as they are added up.
trait Stepper {
    /// What one round adds to the model.
    type Step;

    /// Adds a constant to each output's scores.
    fn start(&mut self, baseline: &[f64]) -> Result<Losses>;

    /// Approximates the step that would most lower the loss from the current scores.
    fn fit(&mut self, round: Key) -> Result<Self::Step>;

    /// The training loss if a multiple of a step were added.
    fn loss_with(&mut self, step: &Self::Step, length: f64) -> Result<f64>;

    /// Adds a multiple of a step to the scores, and to the model.
    fn add(&mut self, step: Self::Step, length: f64) -> Result<Losses>;

    /// The predictions, row after row, for the validation rows if there are any, and otherwise for the training rows.
    fn predictions(&mut self) -> Result<Vec<f64>>;

    /// Has a round's end noted wherever training could be taken up again from.
    fn secure(&mut self, _: &Monitor) -> Result<()> {
        Ok(())
    }
}

/// Starting from the baseline, fits a step to the negative gradient and takes a fraction of it, round after round.
fn boost(stepper: &mut impl Stepper, baseline: &[f64], job: Job, monitor: &mut Monitor) -> Result<()> {
    monitor.begin(stepper.start(baseline)?, || stepper.predictions())?;
    while let Some(round) = monitor.next_round() {
        let step = stepper.fit(job.key.child(monitor.standing.inherited + round))?;
        let length = match job.settings.line_search {
            LineSearch::Round => best_length(|length| stepper.loss_with(&step, length), longest_step(job))?,
            LineSearch::Leaf | LineSearch::None => 1.0,
        };
        let Losses { training, validation } = stepper.add(step, length * monitor.rate()?)?;
        monitor.record(Some(training), validation, || stepper.predictions())?;
        stepper.secure(monitor)?;
    }
    Ok(())
}

/// The constants that are added to the rows' starting scores before the first round.
fn baseline(job: Job) -> Result<Vec<f64>> {
    match &job.settings.init {
        Init::Best if job.origin.is_none() => job.loss.best_constant(&job.targets()),
        Init::Constant(scores) if job.origin.is_none() => {
            Ok(scores.0.iter().copied().cycle().take(job.loss.outputs).collect())
        }
        _ => Ok(vec![0.0; job.loss.outputs]),
    }
}

/// The most that a line search stretches a step by. Where classes can be told apart perfectly, no length is best; but
/// a gradient in the target's units may be short by any factor.
fn longest_step(job: Job) -> f64 {
    match job.loss.curvature {
        Curvature::Exact | Curvature::Surrogate => 32.0,
        Curvature::Flat if job.loss.max_step().is_finite() => 1024.0,
        Curvature::Flat => 1e101,
    }
}
