//! Log loss times (1 - p)^gamma, where p is the probability of the true class (Lin and others, 2017).

use super::evaluation::Parts;
use super::link::{odds_at, odds_ratio};
use super::{Curvature, Form, Link, Loss, Setup, Shape, Start, log_loss};
use crate::kernel::math::{exp, larger, ln};
use crate::kernel::{TILE, Tile, vectorized};

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let gamma = setup.settings.focal_gamma;
    let loss = match setup.shape {
        Shape::Classes(classes @ 3..) => {
            let tile = move |targets: &[Tile], scores: &[Tile], out: Parts| multinomial(gamma, targets, scores, out);
            Loss { link: Link::Softmax, ..Loss::new(classes, Form::ByRow(Box::new(tile))) }
        }
        Shape::Numbers(_) | Shape::Queries => return None,
        shape => {
            let loss =
                log_loss::yes_or_no(shape, |outputs| Loss::in_two_steps(vec![gamma; outputs], odds_ratio, binary))?;
            Loss { domain: Some(log_loss::LABEL), ..loss }
        }
    };
    Some(Loss { curvature: Curvature::Surrogate, start: Start::NearMean, ..loss })
}

/// The factors on log loss's value, gradient and hessian, given that value and the chances of being right and wrong.
///
/// The loss is not convex where a row is confidently wrong, so the hessian's factor is at least the gradient's.
#[inline(always)]
fn focus(gamma: f64, log_loss: f64, right: f64, wrong: f64) -> [f64; 3] {
    let wrong = larger(wrong, 1e-100);
    let (discount, ratio) = (exp(gamma * ln(wrong)), log_loss / wrong);
    let slope = 1.0 + gamma * right * ratio;
    let curvature = 2.0 * gamma + 1.0 - gamma * ratio * (wrong - gamma * right);
    [discount, discount * slope, discount * larger(curvature, slope)]
}

#[inline(always)]
fn binary(gamma: f64, target: f64, (score, ratio): (f64, f64)) -> [f64; 3] {
    let sign = 2.0 * target - 1.0;
    let (wrong, right, normalizer) = odds_at(sign * score, ratio);
    let log_loss = larger(-sign * score, 0.0) + ln(normalizer);
    let [value, gradient, hessian] = focus(gamma, log_loss, right, wrong);
    [value * log_loss, -gradient * sign * wrong, hessian * right * wrong]
}

fn multinomial(gamma: f64, targets: &[Tile], scores: &[Tile], (values, gradients, hessians): Parts) {
    log_loss::multinomial(targets, scores, (values, gradients, hessians));
    vectorized!(_ => {
        let (mut slopes, mut curvatures) = ([0.0; TILE], [0.0; TILE]);
        for row in 0..TILE {
            let right = exp(-values[row]);
            let factor;
            [factor, slopes[row], curvatures[row]] = focus(gamma, values[row], right, larger(1.0 - right, 1e-15));
            values[row] *= factor;
        }
        for (gradients, hessians) in gradients.iter_mut().zip(hessians) {
            for row in 0..TILE {
                (gradients[row], hessians[row]) = (gradients[row] * slopes[row], hessians[row] * curvatures[row]);
            }
        }
    })
}
