//! Shortens a step until it lowers the function enough.

use super::objective::{Objective, Point};
use crate::Result;
use crate::kernel::math::dot;

/// The share of the fall that the slope promises which a step must deliver (Armijo's condition).
const SUFFICIENT: f64 = 1e-4;

/// Values that differ by less than this share of themselves may differ only by rounding.
pub const ROUNDING: f64 = 1e-13;

const MOST_TRIALS: usize = 60;

/// The first point that is low enough, and the rate that reaches it.
pub fn backtrack(
    objective: &mut Objective,
    from: &Point,
    direction: &[f64],
    mut rate: f64,
) -> Result<Option<(Point, f64)>> {
    let slope = dot(&from.slope, direction);
    for _ in 0..if slope < 0.0 { MOST_TRIALS } else { 0 } {
        let trial = objective.advance(from, direction, rate)?;
        if trial.x == from.x {
            break;
        }
        let rise = trial.value - from.value;
        let is_low_enough = if rise.abs() > ROUNDING * from.value.abs() {
            rise <= SUFFICIENT * rate * slope
        } else {
            // Near a minimum the values stop telling points apart, but the slopes still do (Hager and Zhang).
            dot(&trial.slope, direction).abs() <= -0.99 * slope
        };
        if is_low_enough && (trial.is_finite() || trial.value == f64::NEG_INFINITY) {
            return Ok(Some((trial, rate)));
        }
        // The lowest point of the parabola with this slope and this rise. NaN gives the shortest step.
        let share = -slope * rate / (2.0 * (rise - slope * rate));
        rate *= if share > 0.1 { share.min(0.5) } else { 0.1 };
    }
    Ok(None)
}
