//! Gradient descent on any differentiable function: step against the gradient until it vanishes.
//!
//! ```
//! use hedgerow::descent::{Descent, Rate, finite_differences};
//!
//! let bowl = |x: &[f64]| Ok((x[0] - 3.0).powi(2) + (x[1] - 9.0).powi(2));
//! let descent = Descent { rate: Rate::Fixed(0.01), tol: 1e-7, ..Descent::default() };
//! let found = descent.minimize(finite_differences(bowl), &[10.0, 20.0])?;
//!
//! assert!(found.converged());
//! assert!((found.x[0] - 3.0).abs() < 1e-6 && (found.x[1] - 9.0).abs() < 1e-6);
//! # Ok::<(), hedgerow::Error>(())
//! ```

mod brent;
mod crossings;
mod direction;
mod line_search;
mod objective;
mod options;

use std::ops::ControlFlow;

pub(crate) use brent::best_length;
pub(crate) use crossings::crossings;
use direction::Compass;
pub(crate) use objective::Objective;
use objective::Point;
pub use objective::finite_differences;
pub use options::{Descent, Direction, Rate};

use crate::{Error, Result};

/// A coordinate or a value this large, which was not so at the start, has run away.
const RUNAWAY: f64 = 1e120;

/// Where a descent stands after a step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The steps taken so far.
    pub number: usize,
    /// The point.
    pub x: &'a [f64],
    /// The function's value there.
    pub value: f64,
}

/// Why a descent ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The gradient's norm is within the tolerance.
    Converged,
    /// It took `max_iter` steps.
    OutOfSteps,
    /// The line search found no step that lowers the function.
    Stalled,
    /// The callback stopped it.
    Stopped,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Converged => "the gradient's norm is within tol",
            Self::OutOfSteps => "max_iter steps did not bring the gradient's norm within tol",
            Self::Stalled => {
                "no step lowers the function: the gradient may be wrong, the function not smooth here, or tol too \
                 small for its precision"
            }
            Self::Stopped => "the callback stopped the descent",
        })
    }
}

/// Where a descent ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Minimum {
    /// The last point.
    pub x: Vec<f64>,
    /// The function's value there.
    pub value: f64,
    /// Its gradient there.
    pub gradient: Vec<f64>,
    /// The steps taken.
    pub steps: usize,
    /// Why it ended.
    pub ending: Ending,
    /// Every point from the start to the last, if `keep_path` was set.
    pub path: Vec<Vec<f64>>,
}

impl Minimum {
    /// Whether the gradient's norm is within the tolerance.
    pub fn converged(&self) -> bool {
        self.ending == Ending::Converged
    }
}

impl Descent<'_> {
    /// Minimizes a function from a start. `function(x, gradient)` writes the gradient at `x` and returns the value.
    ///
    /// A descent that runs away, or ends higher than it began, fails with [`Error::Diverged`].
    pub fn minimize(&self, function: impl FnMut(&[f64], &mut [f64]) -> Result<f64>, start: &[f64]) -> Result<Minimum> {
        self.minimize_with(function, start, |_| Ok(ControlFlow::Continue(())))
    }

    /// The same, with a callback that sees each step and may stop the descent.
    pub fn minimize_with(
        &self,
        mut function: impl FnMut(&[f64], &mut [f64]) -> Result<f64>,
        start: &[f64],
        callback: impl FnMut(Step) -> Result<ControlFlow<()>>,
    ) -> Result<Minimum> {
        self.check(start)?;
        self.run(Objective { function: &mut function, l1: &[], precondition: None }, self.start_near(start), callback)
    }

    pub(crate) fn run(
        &self,
        mut objective: Objective,
        start: Vec<f64>,
        mut callback: impl FnMut(Step) -> Result<ControlFlow<()>>,
    ) -> Result<Minimum> {
        let mut here = objective.visit(start)?;
        if !here.is_finite() {
            return Err(Error::Data("the function or its gradient is not finite at the start".into()));
        }
        let (first_value, first_norm) = (here.value, objective.norm(&here));
        // Half the square of a preconditioned norm is about how far the value has left to fall.
        let is_relative = objective.precondition.is_some();
        let tol =
            |value: f64| self.tol * if is_relative { (2.0 * value).sqrt().max(self.tol * first_norm) } else { 1.0 };
        let limit = RUNAWAY.max(here.size() * 1e50);
        let mut compass = Compass::new(self.direction, if is_relative { 1.0 } else { first_norm });
        let (mut steps, mut path) = (0, Vec::from_iter(self.keep_path.then(|| here.x.clone())));

        let ending = loop {
            if objective.norm(&here) <= tol(here.value) {
                break Ending::Converged;
            }
            if steps == self.max_iter {
                break Ending::OutOfSteps;
            }
            let Some(next) = self.step(&mut objective, &mut compass, &here, steps)? else { break Ending::Stalled };
            (here, steps) = (next, steps + 1);
            if !here.is_finite() || here.size() > limit {
                return Err(self.divergence(steps, here.value < first_value));
            }
            path.extend(self.keep_path.then(|| here.x.clone()));
            if callback(Step { number: steps, x: &here.x, value: here.value })?.is_break() {
                break Ending::Stopped;
            }
        };
        if ending == Ending::OutOfSteps && here.value > first_value + line_search::ROUNDING * first_value.abs() {
            return Err(self.divergence(steps, false));
        }
        Ok(Minimum { x: here.x, value: here.value, gradient: here.gradient, steps, ending, path })
    }

    /// The next point, unless the line search finds none.
    fn step(
        &self,
        objective: &mut Objective,
        compass: &mut Compass,
        here: &Point,
        step: usize,
    ) -> Result<Option<Point>> {
        let next = match self.rate.at(step)? {
            Some(rate) => Some((objective.advance(here, &compass.point(objective, here), rate)?, rate)),
            None => match line_search::backtrack(objective, here, &compass.point(objective, here), compass.rate())? {
                // What the compass remembers may have led it astray.
                None if compass.forget() => return self.step(objective, compass, here, step),
                found => found,
            },
        };
        Ok(next.map(|(next, rate)| {
            compass.learn(objective, here, &next, rate);
            next
        }))
    }

    fn divergence(&self, step: usize, has_fallen: bool) -> Error {
        let cause = match self.rate {
            _ if has_fallen => "the function falls without end, so it may have no minimum".into(),
            Rate::Fixed(rate) => format!(
                "a learning rate of {rate} is likely too high; lower it, or give none and let the line search choose. \
                 If that fails too, check the gradient"
            ),
            Rate::Schedule(_) => "the schedule's learning rates are likely too high".into(),
            Rate::LineSearch => "the gradient is likely wrong".into(),
        };
        Error::Diverged { step, cause }
    }
}
