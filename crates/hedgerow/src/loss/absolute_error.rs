//! The size of the difference between score and target. That is twice the pinball loss of the median.

use super::{Loss, Setup, quantile};

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    Some(quantile::pinball(setup, vec![0.5; setup.shape.numbers()?], 2.0))
}
