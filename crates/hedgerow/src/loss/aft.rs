//! The accelerated failure time model: the logarithm of the time is the score plus `aft_scale` times some noise.
//!
//! A row's loss is its negative log-likelihood, less the least that it could be. A censored row says only that its
//! event came later.

use std::f64::consts::{LN_2, TAU};

use super::evaluation::Parts;
use super::link::odds;
use super::{Domain, Form, Goal, Link, Loss, Setup, Shape, Start, inlined};
use crate::Distribution;
use crate::kernel::math::{exp, larger, ln, mills_ratio, smaller};
use crate::kernel::{TILE, Tile, vectorized};

const TIME: Domain = Domain { allows: |time| time >= f64::MIN_POSITIVE, expected: "times above 0" };

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let scale = setup.settings.aft_scale;
    // Where the noise has a tail of constant slope, a Newton step can be trusted for only a few times its scale.
    let (form, reach) = match setup.settings.aft_distribution {
        Distribution::Normal => (with_noise(scale, inlined!(normal)), f64::INFINITY),
        Distribution::Logistic => (with_noise(scale, inlined!(logistic)), 10.0 * scale),
        Distribution::Extreme => (with_noise(scale, inlined!(extreme)), 4.0 * scale),
    };
    (setup.shape == Shape::Numbers(2)).then(|| Loss {
        link: Link::Log,
        goal: Goal::Lifetime,
        reach,
        domain: Some(TIME),
        start: Start::NearMean,
        ..Loss::new(1, form)
    })
}

/// `noise(z, event)` gives the loss and its derivatives in z, the standardised residual.
fn with_noise(scale: f64, noise: impl Fn(f64, f64) -> [f64; 3] + Copy + Send + Sync + 'static) -> Form<'static> {
    Form::ByRow(Box::new(move |targets: &[Tile], scores: &[Tile], (values, gradients, hessians): Parts| {
        let (times, events, scores, precision) = (&targets[0], &targets[1], &scores[0], scale.recip());
        let (gradients, hessians) = (&mut gradients[0], &mut hessians[0]);
        vectorized!(_ => for row in 0..TILE {
            let [value, slope, curvature] = noise((ln(times[row]) - scores[row]) * precision, events[row]);
            (values[row], gradients[row], hessians[row]) = (value, -slope * precision, curvature * precision * precision);
        })
    }))
}

#[inline(always)]
fn normal(z: f64, event: f64) -> [f64; 3] {
    let (half_square, ratio) = (0.5 * z * z, mills_ratio(z.abs()) / TAU.sqrt());
    // The chance of lasting beyond z. In the upper tail it is kept apart from its factor e^(-z²/2), which underflows.
    let bell = exp(-half_square);
    let (survival, density, rest) = if z > 0.0 { (ratio, 1.0, half_square) } else { (1.0 - bell * ratio, bell, 0.0) };
    let hazard = density / (survival * TAU.sqrt());
    let censored = [rest - ln(survival), hazard, smaller(larger(hazard * (hazard - z), 0.0), 1.0)];
    if event == 1.0 { [half_square, z, 1.0] } else { censored }
}

#[inline(always)]
fn logistic(z: f64, event: f64) -> [f64; 3] {
    let (later, sooner, normalizer) = odds(z);
    let value = (1.0 + event) * (larger(z, 0.0) + ln(normalizer)) - event * (z + 2.0 * LN_2);
    [larger(value, 0.0), (1.0 + event) * sooner - event, (1.0 + event) * sooner * later]
}

/// Gumbel's distribution of minima, which makes the times Weibull.
#[inline(always)]
fn extreme(z: f64, event: f64) -> [f64; 3] {
    let z = smaller(z, 300.0);
    [larger(exp(z) - event * (z + 1.0), 0.0), exp(z) - event, exp(z)]
}
