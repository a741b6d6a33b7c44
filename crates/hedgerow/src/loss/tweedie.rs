//! Half the Tweedie deviance, whose variance grows as a power of the mean. The score is the logarithm of the mean.

use super::{Goal, Link, Loss, NOT_NEGATIVE, Setup, gamma, poisson};
use crate::kernel::math::{exp, larger, ln};

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    match setup.settings.power {
        1.0 => poisson::loss(setup),
        2.0 => gamma::loss(setup),
        power => {
            let loss = Loss::alike(
                setup.shape.numbers()?,
                #[inline(always)]
                move |target, score| between(power, target, score),
            );
            Some(Loss { link: Link::Log, goal: Goal::Mean { power }, domain: Some(NOT_NEGATIVE), ..loss })
        }
    }
}

/// For a power between 1 and 2.
#[inline(always)]
fn between(power: f64, target: f64, score: f64) -> [f64; 3] {
    let (falling, rising, score) = (power - 1.0, 2.0 - power, score.clamp(-400.0, 400.0));
    let (pull, push) = (target * exp(-falling * score), exp(rising * score));
    let perfect = if target > 0.0 { exp(rising * ln(target)) } else { 0.0 };
    let value = pull * falling.recip() + push * rising.recip() - perfect * (falling * rising).recip();
    [larger(value, 0.0), push - pull, falling * pull + rising * push]
}

/// The deviance of a predicted mean, for a power from 1 to 2.
pub fn deviance(power: f64, target: f64, mean: f64) -> f64 {
    2.0 * match power {
        1.0 => poisson::term(target, ln(mean)),
        2.0 => gamma::term(target, ln(mean)),
        _ => between(power, target, ln(mean)),
    }[0]
}
