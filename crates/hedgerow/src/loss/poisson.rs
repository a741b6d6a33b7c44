//! Half the Poisson deviance. The score is the logarithm of the mean.

use super::{Goal, Link, Loss, NOT_NEGATIVE, Setup, inlined};
use crate::kernel::math::{exp, larger, ln};

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let loss = Loss::alike(setup.shape.numbers()?, inlined!(term));
    Some(Loss { link: Link::Log, goal: Goal::Mean { power: 1.0 }, domain: Some(NOT_NEGATIVE), ..loss })
}

#[inline(always)]
pub fn term(target: f64, score: f64) -> [f64; 3] {
    let mean = exp(score);
    [larger(target * (ln(larger(target, 1e-300)) - score) + mean - target, 0.0), mean - target, mean]
}
