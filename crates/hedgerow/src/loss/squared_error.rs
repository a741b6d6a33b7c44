//! Half the squared difference between score and target.

use super::{Loss, Setup};

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    setup.shape.numbers().map(of_outputs)
}

pub fn of_outputs(outputs: usize) -> Loss<'static> {
    let term = |target: f64, score: f64| [0.5 * (score - target) * (score - target), score - target, 1.0];
    Loss { is_canonical: true, ..Loss::alike(outputs, term) }
}
