//! What makes a split good, and what a leaf is worth, in the fixed-point units of one tree.

use super::Grower;
use super::backend::Brief;
use super::sampling::Draw;
use crate::kernel::gradients::{Cell, Chance, Scale};
use crate::kernel::math::shrink;
use crate::kernel::rule::Rule;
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
    /// Units of a cell in one unit of the loss's gradient, and of its hessian.
    per_gradient: f64,
    per_hessian: f64,
    l1: f64,
    l2: f64,
    /// See [`Draw::noise`].
    pub noise: f64,
    /// Whether rows were drawn by gradient, so that their number says little of how common they are.
    is_reweighed: bool,
}

impl<'a> Criterion<'a> {
    /// `units` are those of the pairs.
    pub fn new(grower: &'a Grower, &Draw { scale, noise, chance }: &Draw, units: [f64; 2]) -> Self {
        let (per_gradient, per_hessian) = (units[0] * scale.gradient, units[1] * scale.hessian);
        let (l1, l2) = (grower.l1 * per_gradient, (grower.l2 * per_hessian).clamp(1.0, 1e100));
        Self {
            grower,
            scale,
            per_gradient,
            per_hessian,
            l1,
            l2,
            noise,
            is_reweighed: matches!(chance, Some((Chance::ByGradient(_), _))),
        }
    }

    pub fn terms(&self, total: Cell, bounds: Option<[f64; 2]>) -> Terms {
        let (count_bits, min_rows) = (self.scale.count_bits, self.grower.min_rows);
        Terms { total, count_bits, min_rows, l1: self.l1, l2: self.l2, bounds }
    }

    /// Whether a feature's column is among those drawn for a node.
    pub fn allows(&self, brief: &Brief, feature: usize) -> bool {
        brief.columns.contains(self.grower.plan[feature].column)
    }

    pub fn direction(&self, feature: usize) -> f64 {
        self.grower.constraints.direction(self.grower.plan[feature].column)
    }

    /// The rule that sends a feature's bins above `last_left` right, and the sums that it leaves on the left. Where the
    /// node has no missing value to learn `missing_right` from, one that turns up at prediction follows the larger child.
    pub fn threshold(&self, last_left: u8, missing_right: bool, [left, missing, total]: [Cell; 3]) -> (Rule, Cell) {
        match missing_right {
            _ if missing.mass == 0 => (Rule::threshold(last_left, self.right_is_larger(left, total)), left),
            // Setting the missing values apart has one spelling, although a constraint may favour its mirror.
            true if left + missing == total => (Rule::Above(0), missing),
            _ => (Rule::threshold(last_left, missing_right), left),
        }
    }

    pub fn right_is_larger(&self, left: Cell, total: Cell) -> bool {
        match self.is_reweighed {
            true => self.scale.hessian_units(total - left) > self.scale.hessian_units(left),
            false => self.scale.rows(total - left) > self.scale.rows(left),
        }
    }

    fn shrunk_gradient(&self, cell: Cell) -> f64 {
        shrink(cell.gradient as f64, self.l1)
    }

    /// The step that minimizes the penalized quadratic approximation of the loss, in the units of the cells.
    fn step(&self, total: Cell, bounds: Option<[f64; 2]>) -> f64 {
        let step = -self.shrunk_gradient(total) / (self.scale.hessian_units(total) + self.l2);
        bounds.map_or(step, |[least, most]| step.max(least).min(most))
    }

    /// The score of a node that is left whole.
    pub fn score(&self, total: Cell, bounds: Option<[f64; 2]>) -> f64 {
        let (gradient, hessian) = (self.shrunk_gradient(total), self.scale.hessian_units(total) + self.l2);
        match bounds.map(|_| self.step(total, bounds)) {
            Some(step) => -step * (2.0 * gradient + hessian * step),
            None => gradient.powi(2) / hessian,
        }
    }

    /// A candidate's gain in the loss's units, if it is enough, and more than rounding.
    pub fn gain(&self, candidate: &Candidate, total: Cell, bounds: Option<[f64; 2]>) -> Option<f64> {
        let rise = candidate.score - self.score(total, bounds);
        let gain = rise * self.per_hessian / self.per_gradient / self.per_gradient;
        (rise > candidate.score * 1e-14 && gain > self.grower.min_gain).then_some(gain)
    }

    /// The bounds of a split's left and right child. A constrained column keeps them either side of their midpoint.
    pub fn bounds_after(&self, split: &Candidate, total: Cell, bounds: Option<[f64; 2]>) -> [Option<[f64; 2]>; 2] {
        let Some([least, most]) = bounds else { return [None; 2] };
        let middle = f64::midpoint(self.step(split.left, bounds), self.step(total - split.left, bounds));
        match self.grower.constraints.order_of(self.grower.plan[split.feature].column, &split.rule) {
            1.0 => [[least, middle], [middle, most]].map(Some),
            -1.0 => [[middle, most], [least, middle]].map(Some),
            _ => [bounds; 2],
        }
    }

    /// The Newton step.
    pub fn leaf_value(&self, total: Cell, bounds: Option<[f64; 2]>) -> f64 {
        self.grower.loss.trusted(self.step(total, bounds) * self.per_hessian / self.per_gradient)
    }

    pub fn hessian(&self, total: Cell) -> f64 {
        self.scale.hessian_units(total) / self.per_hessian
    }
}
