//! Half the gamma deviance. The score is the logarithm of the mean.

use super::{Domain, Goal, Link, Loss, Setup, inlined};
use crate::kernel::math::{exp, larger, ln};

const POSITIVE: Domain = Domain { allows: |target| target >= f64::MIN_POSITIVE, expected: "targets above 0" };

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let loss = Loss::alike(setup.shape.numbers()?, inlined!(term));
    Some(Loss { link: Link::Log, goal: Goal::Mean { power: 2.0 }, domain: Some(POSITIVE), ..loss })
}

#[inline(always)]
pub fn term(target: f64, score: f64) -> [f64; 3] {
    let log_ratio = ln(target) - score;
    let ratio = exp(log_ratio);
    [larger(ratio - 1.0 - log_ratio, 0.0), 1.0 - ratio, ratio]
}
