//! The negative log-likelihood. Two classes, or a label, have one score: the log-odds. More classes have one each.

use super::evaluation::Parts;
use super::goal::PROBABILITY;
use super::link::{odds_at, odds_ratio, softmax};
use super::{Domain, Form, Goal, Link, Loss, Setup, Shape};
use crate::kernel::math::{larger, ln};
use crate::kernel::{TILE, Tile, vectorized};

/// For the losses that do not take probabilities as targets.
pub const LABEL: Domain = Domain { allows: |target| target == 0.0 || target == 1.0, expected: "labels of 0 or 1" };

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    match setup.shape {
        Shape::Classes(classes) => Some(of_classes(classes)),
        shape => Some(Loss { goal: Goal::Probability, ..yes_or_no(shape, logistic)? }),
    }
}

pub fn of_classes(classes: usize) -> Loss<'static> {
    let many = || Loss { link: Link::Softmax, ..Loss::new(classes, Form::ByRow(Box::new(multinomial))) };
    Loss { goal: Goal::Class, ..yes_or_no(Shape::Classes(classes), logistic).unwrap_or_else(many) }
}

/// A loss on each of some log-odds, given one for any number of them. The target may be a probability.
pub fn yes_or_no(shape: Shape, of_outputs: impl FnOnce(usize) -> Loss<'static>) -> Option<Loss<'static>> {
    let (outputs, link) = match shape {
        Shape::Classes(2) => (1, Link::Logit),
        Shape::Labels(count) => (count, Link::Sigmoid),
        shape => (shape.numbers()?, Link::Sigmoid),
    };
    Some(Loss { link, domain: Some(PROBABILITY), ..of_outputs(outputs) })
}

fn logistic(outputs: usize) -> Loss<'static> {
    #[inline(always)]
    fn term((): (), target: f64, (score, ratio): (f64, f64)) -> [f64; 3] {
        let (no, yes, normalizer) = odds_at(score, ratio);
        [larger(score, 0.0) - target * score + ln(normalizer), yes * (1.0 - target) - no * target, yes * no]
    }
    Loss::in_two_steps(vec![(); outputs], odds_ratio, term)
}

pub fn multinomial(targets: &[Tile], scores: &[Tile], (values, gradients, hessians): Parts) {
    *values = softmax(scores, gradients);
    vectorized!(_ => for (class, (gradients, hessians)) in gradients.iter_mut().zip(hessians).enumerate() {
        let (targets, scores) = (&targets[0], &scores[class]);
        for row in 0..TILE {
            let (probability, truth) = (gradients[row], if targets[row] == class as f64 { 1.0 } else { 0.0 });
            values[row] -= truth * scores[row];
            (gradients[row], hessians[row]) = (probability - truth, probability * (1.0 - probability));
        }
    })
}
