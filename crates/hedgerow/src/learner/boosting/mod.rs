//! Gradient descent in function space (Friedman, "Greedy function approximation", 2001).

mod any;
mod trees;

pub use any::boost_any;
pub use trees::boost_trees;

use super::job::Job;
use super::monitor::Monitor;
use crate::Result;
use crate::descent::least_between;
use crate::kernel::random::Key;
use crate::tree::Losses;

/// A line search stretches a step by at most this. Where classes can be told apart perfectly, no length is best.
const LONGEST_STEP: f64 = 32.0;

/// Fits simple functions to the gradient of a loss, and keeps the rows' scores as they are added up.
trait Stepper {
    /// What one round adds to the model.
    type Step;

    /// Gives every row the same scores.
    fn start(&mut self, baseline: &[f64]) -> Result<Losses>;

    /// Approximates the step that would most lower the loss from the current scores.
    fn fit(&mut self, round: Key) -> Result<Self::Step>;

    /// Adds a multiple of the step that was last fitted to the scores.
    fn add(&mut self, step: &Self::Step, length: f64) -> Result<Losses>;

    /// The validation rows' predictions, row after row.
    fn validation_predictions(&mut self) -> Result<Vec<f64>>;
}

/// Starting from the best constant, fits a step to the negative gradient and takes a fraction of it, round after round.
/// Returns the steps and their lengths.
fn boost<S: Stepper>(
    stepper: &mut S,
    baseline: &[f64],
    job: Job,
    monitor: &mut Monitor,
) -> Result<Vec<(S::Step, f64)>> {
    monitor.expect_below(stepper.start(baseline)?.training);
    let mut steps = Vec::new();
    for round in 0..job.settings.n_estimators {
        let (step, mut taken) = (stepper.fit(job.key.child(round))?, 0.0);
        let mut go_to = |length: f64| stepper.add(&step, length - std::mem::replace(&mut taken, length));
        let length = job.settings.learning_rate
            * match job.settings.line_search {
                true => least_between(|length| Ok(go_to(length)?.training), [0.0, LONGEST_STEP], 1.0)?,
                false => 1.0,
            };
        let Losses { training, validation } = go_to(length)?;
        steps.push((step, length));
        if monitor.record(Some(training), validation, || stepper.validation_predictions())?.is_break() {
            break;
        }
    }
    steps.truncate(monitor.rounds_to_keep());
    Ok(steps)
}
