//! The best split of a node by one feature.
//!
//! A split gains (1/WL + 1/WR) times the sum over channels of d², where WL and WR are the sides' weights, and d is what
//! the left side's gradient exceeds its share of the node's by. Measuring from the node's own mean keeps a small gain
//! from drowning in a large mean.

use std::hint::select_unpredictable;

use smallvec::{SmallVec, smallvec};

use super::histogram::Lane;
use super::samples::{Sample, Total};
use crate::kernel::gradients::{Cell, Scale};
use crate::kernel::rule::Rule;
use crate::tree::categories::{SMOOTHING_ROWS, docked};

/// A way to split a node.
pub struct Choice {
    /// In the units of the cells.
    pub gain: f64,
    /// When the feature was drawn. The first wins a tie, so that no column is favoured.
    pub turn: usize,
    pub feature: usize,
    pub rule: Rule,
    /// It lists the node's channels.
    pub left: Total,
}

pub fn beats(gain: f64, turn: usize, best: &Option<Choice>) -> bool {
    best.as_ref().is_none_or(|best| gain > best.gain || (gain == best.gain && turn < best.turn))
}

/// What a node's splits are judged by.
pub struct Judge<'a> {
    total: &'a Total,
    scale: Scale,
    min_rows: u32,
    rows: u32,
    weight: f64,
    /// Each channel's gradient for a unit of weight.
    means: SmallVec<[f64; 16]>,
    /// About what one degree of freedom gains on pure noise.
    noise: f64,
}

/// The best place to cut a list of bins: the gain, and how many go left, or 0 if no cut is allowed.
type Cut = (f64, usize);

impl<'a> Judge<'a> {
    pub fn new(total: &'a Total, scale: Scale, min_rows: u32) -> Self {
        let (rows, weight) = (scale.rows(total.whole()), scale.hessian_units(total.whole()));
        let means = total.0.iter().map(|(_, cell)| cell.gradient as f64 / weight).collect();
        Self { total, scale, min_rows, rows, weight, means, noise: 0.0 }
    }

    /// Gauges the noise, which only categories need, from a few of the node's samples.
    pub fn gauge_noise(&mut self, samples: &[Sample]) {
        let few = samples.iter().step_by(samples.len().div_ceil(256)).map(Sample::cell);
        let row_weight = self.weight / f64::from(self.rows);
        self.noise = match self.means[..] {
            [mean] => {
                let deviation = |cell: Cell| (cell.gradient as f64 - mean * self.scale.hessian_units(cell)).abs();
                (few.clone().map(deviation).sum::<f64>() / few.count() as f64).powi(2) / row_weight
            }
            // A cut that follows the order of one class profits from that class's noise alone.
            _ => row_weight * self.means.iter().map(|share| share * (1.0 - share)).fold(0.0, f64::max),
        };
    }

    #[inline(always)]
    fn best_cut(&self, lane: &Lane, bins: &[u8]) -> Cut {
        // A gain's bits sort as it does. With the cut in its lowest byte, the best is a maximum, which needs no branch.
        let (mut best, mut mass, spare_rows) = (0u64, 0, self.rows - 2 * self.min_rows);
        let mut offer = |at: usize, mass: i64, squares: f64| {
            let left = Cell { gradient: 0, mass };
            let (rows, weight) = (self.scale.rows(left), self.scale.hessian_units(left));
            let gain = squares * self.weight / (weight * (self.weight - weight));
            let key = gain.to_bits() & !255 | (255 - at as u64);
            best = best.max(select_unpredictable(rows.wrapping_sub(self.min_rows) <= spare_rows, key, 0));
        };
        let lefts = bins[..bins.len() - 1].iter().enumerate();
        if let [mean] = self.means[..] {
            let (mut left, cells) = (Cell::default(), &lane.cells[..256]);
            for (at, &bin) in lefts {
                left += cells[usize::from(bin)];
                offer(at, left.mass, (left.gradient as f64 - mean * self.scale.hessian_units(left)).powi(2));
            }
        } else {
            let mut gradients = SmallVec::<[i64; 32]>::from_elem(0, self.means.len());
            for (at, &bin) in lefts {
                for (gradient, cell) in gradients.iter_mut().zip(lane.bin(bin)) {
                    (*gradient, mass) = (*gradient + cell.gradient, mass + cell.mass);
                }
                let weight = self.scale.hessian_units(Cell { gradient: 0, mass });
                let squares = gradients
                    .iter()
                    .zip(&self.means)
                    .map(|(&gradient, mean)| (gradient as f64 - mean * weight).powi(2));
                offer(at, mass, squares.sum());
            }
        }
        (f64::from_bits(best & !255), (256 - best as usize % 256) % 256)
    }

    #[inline]
    fn sum(&self, lane: &Lane, bins: &[u8]) -> Total {
        let sum =
            |(at, &(channel, _)): (usize, &(u32, Cell))| (channel, bins.iter().map(|&bin| lane.bin(bin)[at]).sum());
        match self.total.0[..] {
            [only] => Total(smallvec![sum((0, &only))]),
            _ => Total(self.total.0.iter().enumerate().map(sum).collect()),
        }
    }

    fn right_is_larger(&self, left: &Total) -> bool {
        self.rows > 2 * self.scale.rows(left.whole())
    }

    /// Offers the best threshold among the ascending bins that have rows.
    #[inline(always)]
    pub fn numbers(&self, lane: &Lane, bins: &mut [u8], (turn, feature): (usize, usize), best: &mut Option<Choice>) {
        let has_missing = bins[0] == 0;
        for missing_last in [false, true].into_iter().take(1 + usize::from(has_missing)) {
            if missing_last {
                bins.rotate_left(1);
            }
            let (gain, cut) = self.best_cut(lane, bins);
            if cut == 0 || !beats(gain, turn, best) || bins[cut] == 0 {
                continue;
            }
            // The threshold goes halfway across the empty bins.
            let last_left = if bins[cut - 1] == 0 { 0 } else { bins[cut - 1].midpoint(bins[cut] - 1) };
            let left = self.sum(lane, &bins[..cut]);
            let rule = Rule::threshold(last_left, if has_missing { missing_last } else { self.right_is_larger(&left) });
            *best = Some(Choice { gain, turn, feature, rule, left });
        }
    }

    /// Offers the best set of levels: a prefix of them in the order of the channel in which they differ most. It is held
    /// back as in `tree::categories`.
    pub fn levels(&self, lane: &Lane, bins: &mut [u8], (turn, feature): (usize, usize), best: &mut Option<Choice>) {
        let smoothing = SMOOTHING_ROWS * self.weight / f64::from(self.rows);
        let mut weights = [0.0; 256];
        bins.iter()
            .for_each(|&bin| weights[usize::from(bin)] = self.scale.hessian_units(lane.bin(bin).iter().copied().sum()));
        let excess =
            |bin: u8, at: usize| lane.bin(bin)[at].gradient as f64 - self.means[at] * weights[usize::from(bin)];
        let step = |bin: u8, at: usize| excess(bin, at) / (weights[usize::from(bin)] + smoothing);
        let spread = |at: usize| bins.iter().map(|&bin| excess(bin, at) * step(bin, at)).sum::<f64>();
        let spreads = (0..self.means.len()).map(|at| (spread(at), at));
        let leader = spreads.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, at)| at);
        let mut steps = [0.0; 256];
        bins.iter().for_each(|&bin| steps[usize::from(bin)] = step(bin, leader));
        bins.sort_unstable_by(|&a, &b| steps[usize::from(a)].total_cmp(&steps[usize::from(b)]).then(a.cmp(&b)));

        let (gain, cut) = self.best_cut(lane, bins);
        let gain = docked(gain, self.noise, bins.len());
        if cut > 0 && beats(gain, turn, best) {
            // The smaller set goes right and is listed, so a level that the node never saw follows the larger.
            let (prefix, rest) = bins.split_at(cut);
            let (left, right) =
                if self.right_is_larger(&self.sum(lane, prefix)) { (rest, prefix) } else { (prefix, rest) };
            let rule = Rule::Among(Box::new(right.iter().copied().collect()));
            *best = Some(Choice { gain, turn, feature, rule, left: self.sum(lane, left) });
        }
    }
}
