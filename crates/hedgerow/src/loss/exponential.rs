//! AdaBoost's loss for two classes: e^(-ys/2), where y is ±1. Halving the score makes it the log-odds of the second.

use super::{Loss, Setup, inlined, log_loss};
use crate::kernel::math::exp;

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let loss = log_loss::yes_or_no(setup.shape, |outputs| Loss::alike(outputs, inlined!(term)))?;
    setup.shape.numbers().is_none().then_some(Loss { domain: Some(log_loss::LABEL), ..loss })
}

#[inline(always)]
fn term(target: f64, score: f64) -> [f64; 3] {
    let slope = 0.5 - target;
    let value = exp(slope * score);
    [value, slope * value, 0.25 * value]
}
