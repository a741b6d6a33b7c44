//! Half the squared difference between score and target.

use super::{Loss, Setup};

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    setup.shape.numbers().map(of_outputs)
}

pub fn of_outputs(outputs: usize) -> Loss<'static> {
    Loss::alike(outputs, |target, score| [0.5 * (score - target) * (score - target), score - target, 1.0])
}
