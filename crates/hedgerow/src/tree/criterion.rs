//! What makes a split good, and what a leaf is worth, in the fixed-point units of one tree.

use super::Grower;
use super::sampling::Draw;
use crate::kernel::gradients::{Cell, Scale};
use crate::kernel::math::shrink;
use crate::kernel::random::Key;
use crate::kernel::route::Rule;
use crate::kernel::scan::Terms;

/// A way to split a node.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// See [`Terms`]. The gain is this less the node's own score.
    pub score: f64,
    pub feature: usize,
    pub rule: Rule,
    pub left: Cell,
}

/// Whether a feature's score beats the best so far. Ties go to the lowest feature.
pub fn beats(score: f64, feature: usize, best: &Option<Candidate>) -> bool {
    best.as_ref().map_or(score > 0.0, |best| score > best.score || (score == best.score && feature < best.feature))
}

/// Keeps the better of two candidates.
pub fn keep_better(best: &mut Option<Candidate>, other: Option<Candidate>) {
    if other.as_ref().is_some_and(|other| beats(other.score, other.feature, best)) {
        *best = other;
    }
}

pub struct Criterion<'a> {
    pub grower: &'a Grower<'a>,
    pub scale: Scale,
    /// Units of a cell in one unit of the loss's gradient.
    per_gradient: f64,
    l1: f64,
    l2: f64,
    /// See [`Draw::noise`].
    pub noise: f64,
}

impl<'a> Criterion<'a> {
    pub fn new(grower: &'a Grower, &Draw { scale, noise, .. }: &Draw, gradient_unit: f64) -> Self {
        let per_gradient = gradient_unit * scale.gradient;
        let (l1, l2) = (grower.l1 * per_gradient, (grower.l2 * scale.hessian).clamp(1.0, 1e100));
        Self { grower, scale, per_gradient, l1, l2, noise }
    }

    pub fn terms(&self, total: Cell) -> Terms {
        Terms { total, count_bits: self.scale.count_bits, min_rows: self.grower.min_rows, l1: self.l1, l2: self.l2 }
    }

    /// Whether a feature's column is among those drawn for a node.
    pub fn allows(&self, search: Key, feature: usize) -> bool {
        let Grower { plan, columns, columns_a_split, .. } = *self.grower;
        columns_a_split == columns
            || search.shuffle(plan[feature].column as u32, columns as u32) < columns_a_split as u32
    }

    /// The rule that sends a feature's bins above `last_left` right. Where the node has no missing value to learn
    /// `missing_right` from, one that turns up at prediction follows the larger child.
    pub fn threshold_rule(&self, last_left: u8, missing_right: Option<bool>, left: Cell, total: Cell) -> Rule {
        Rule::threshold(last_left, missing_right.unwrap_or_else(|| self.right_is_larger(left, total)))
    }

    pub fn right_is_larger(&self, left: Cell, total: Cell) -> bool {
        self.scale.rows(total - left) > self.scale.rows(left)
    }

    fn shrunk_gradient(&self, cell: Cell) -> f64 {
        shrink(cell.gradient as f64, self.l1)
    }

    /// The score of a node that is left whole.
    pub fn score(&self, total: Cell) -> f64 {
        self.shrunk_gradient(total).powi(2) / (self.scale.hessian_units(total) + self.l2)
    }

    /// A candidate's gain in the loss's units, if it is enough, and more than rounding.
    pub fn gain(&self, candidate: &Candidate, total: Cell) -> Option<f64> {
        let rise = candidate.score - self.score(total);
        let gain = rise * self.scale.hessian / self.per_gradient / self.per_gradient;
        (rise > candidate.score * 1e-14 && gain > self.grower.min_gain).then_some(gain)
    }

    /// The Newton step: the value that minimizes the penalized quadratic approximation of the loss.
    pub fn leaf_value(&self, total: Cell) -> f64 {
        let step = -self.shrunk_gradient(total) / (self.scale.hessian_units(total) + self.l2);
        let (loss, step) = (self.grower.loss, step * self.scale.hessian / self.per_gradient);
        (step * loss.step_share()).clamp(-loss.max_step(), loss.max_step())
    }

    pub fn hessian(&self, total: Cell) -> f64 {
        self.scale.hessian_units(total) / self.scale.hessian
    }
}
