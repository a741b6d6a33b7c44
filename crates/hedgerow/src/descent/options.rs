//! What the user chooses about a descent.

use crate::kernel::random::Key;
use crate::{Error, Result};

/// How to descend.
#[derive(Clone, Copy)]
pub struct Descent<'a> {
    /// Which way each step goes.
    pub direction: Direction,
    /// How far.
    pub rate: Rate<'a>,
    /// The descent has converged once the gradient's Euclidean norm is at most this.
    pub tol: f64,
    /// The most steps.
    pub max_iter: usize,
    /// Each coordinate starts at random within this distance of the one given.
    pub random_start: f64,
    /// The seed of the random start.
    pub random_state: u64,
    /// Whether to keep every point.
    pub keep_path: bool,
}

impl Default for Descent<'_> {
    fn default() -> Self {
        Self {
            direction: Direction::Gradient,
            rate: Rate::LineSearch,
            tol: 1e-7,
            max_iter: 10_000,
            random_start: 0.0,
            random_state: 0,
            keep_path: false,
        }
    }
}

/// Which way a step goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// Against the gradient.
    Gradient,
    /// Against the gradient, plus this share of the last direction (Polyak's heavy ball).
    Momentum(f64),
    /// Adam (Kingma and Ba), with this decay of the mean gradient. The mean square decays by 0.999.
    Adam(f64),
    /// Limited-memory BFGS, which learns the curvature from the last few steps.
    Lbfgs,
}

/// The factor by which a direction is multiplied.
#[derive(Clone, Copy)]
pub enum Rate<'a> {
    /// Found at each step, by backtracking until the function falls enough.
    LineSearch,
    /// Always the same.
    Fixed(f64),
    /// A function of the number of steps taken so far.
    Schedule(&'a dyn Fn(usize) -> Result<f64>),
}

fn require(holds: bool, name: &'static str, expected: &str, value: f64) -> Result<f64> {
    if holds { Ok(value) } else { Err(Error::parameter(name, format!("must be {expected}, not {value}"))) }
}

fn not_negative(name: &'static str, value: f64) -> Result<f64> {
    require((0.0..f64::INFINITY).contains(&value), name, "a number, 0 or more", value)
}

impl Rate<'_> {
    pub(super) fn at(&self, step: usize) -> Result<Option<f64>> {
        match *self {
            Self::LineSearch => Ok(None),
            Self::Fixed(rate) => Ok(Some(rate)),
            Self::Schedule(schedule) => not_negative("learning_rate", schedule(step)?).map(Some),
        }
    }
}

impl Descent<'_> {
    pub(super) fn check(&self, start: &[f64]) -> Result<()> {
        not_negative("tol", self.tol)?;
        not_negative("random_start", self.random_start)?;
        if let Rate::Fixed(rate) = self.rate {
            require(rate > 0.0 && rate.is_finite(), "learning_rate", "a number above 0", rate)?;
        }
        if let Direction::Momentum(share) | Direction::Adam(share) = self.direction {
            require((0.0..1.0).contains(&share), "momentum", "from 0 up to but not including 1", share)?;
        }
        if start.is_empty() || !start.iter().all(|x| x.is_finite()) {
            return Err(Error::Data("the start must have one or more numbers, all finite".into()));
        }
        Ok(())
    }

    pub(super) fn start_near(&self, given: &[f64]) -> Vec<f64> {
        let offset = |at| self.random_start * (2.0 * Key(self.random_state).child(at).fraction() - 1.0);
        given.iter().enumerate().map(|(at, x)| x + offset(at)).collect()
    }
}
