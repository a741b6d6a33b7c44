//! Gradient descent in function space (Friedman, "Greedy function approximation", 2001).

use super::monitor::Monitor;
use super::weak::WeakLearner;
use crate::Result;
use crate::kernel::random::Key;
use crate::params::Settings;

/// Starting from the best constant, fits a step to the negative gradient and takes a fraction of it, round after round.
pub fn boost<W: WeakLearner>(
    weak: &mut W,
    baseline: &[f64],
    settings: &Settings,
    key: Key,
    monitor: &mut Monitor,
) -> Result<Vec<W::Step>> {
    monitor.start(weak.start(baseline)?);
    let mut steps = Vec::new();
    for round in 0..settings.n_estimators {
        let mut step = weak.fit(key.child(round))?;
        let losses = weak.add(&mut step, settings.learning_rate)?;
        steps.push(step);
        if monitor.record(losses, || weak.validation_predictions())?.is_break() {
            break;
        }
    }
    steps.truncate(monitor.rounds_to_keep());
    Ok(steps)
}
