//! Half the squared residual up to delta, and a straight line beyond (Huber, 1964).

use super::{Curvature, Loss, Setup, Start};
use crate::kernel::math::{larger, smaller};

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let delta = setup.settings.huber_delta;
    let loss = Loss::alike(setup.shape.numbers()?, move |target, score| term(score - target, delta));
    Some(Loss { curvature: Curvature::Surrogate, start: Start::NearMean, ..loss })
}

/// The hessian is that of the parabola that touches the loss from above, so a Newton step is a step of iteratively
/// reweighted least squares, and never overshoots.
#[inline(always)]
pub fn term(residual: f64, delta: f64) -> [f64; 3] {
    let gradient = smaller(residual.abs(), delta).copysign(residual);
    [gradient * (residual - 0.5 * gradient), gradient, delta / larger(residual.abs(), delta)]
}
