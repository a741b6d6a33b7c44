//! Splits a feature's levels into two sets.
//!
//! The best set is a prefix of the levels in order of their Newton steps (Fisher, 1958). Left at that, a feature of
//! many levels would win every node by fitting noise, so three things hold it back: levels with few rows in the node
//! move as one, steps are smoothed before they are sorted, and the gain is docked what chance alone would give.

use super::criterion::{Candidate, Criterion, beats};
use crate::kernel::gradients::Cell;
use crate::kernel::histogram::LANES;
use crate::kernel::math::sortable;
use crate::kernel::rule::{BinSet, Rule};
use crate::kernel::scan::{Interest, Lefts, Terms, scan};

/// Each level's step is shrunk as if it had this many more rows, all average for the node.
pub const SMOOTHING_ROWS: f64 = 10.0;

/// A gain keeps this share however much it is docked, so that the split is still made when nothing else is left.
pub const LEAST_SHARE_KEPT: f64 = 0.01;

/// Stands for the levels that move as one.
const POOL: usize = 256;
const LEVEL_BITS: i64 = 511;

/// A gain less what so many levels would gain on noise, where one degree of freedom gains `noise`.
pub fn docked(gain: f64, noise: f64, levels: usize) -> f64 {
    (gain - noise * (levels - 2) as f64).max(gain * LEAST_SHARE_KEPT)
}

/// Levels with fewer rows than this in a node move as one.
pub fn fewest_rows(criterion: &Criterion) -> u32 {
    criterion.grower.min_rows.div_ceil(2)
}

/// The step that a node's levels are shrunk towards, and the hessian that shrinks them.
pub fn prior(Criterion { scale, .. }: &Criterion, total: Cell) -> [f64; 2] {
    let hessian = scale.hessian_units(total).max(1.0);
    [total.gradient as f64 / hessian, SMOOTHING_ROWS * hessian / f64::from(scale.rows(total))]
}

/// The rule that parts a prefix of the levels from the others, and the sums that it leaves on the left. `levels(true)`
/// are those of the prefix.
///
/// The smaller set goes right and is listed, so a level that the node never saw follows the larger.
pub fn rule(criterion: &Criterion, prefix: Cell, total: Cell, levels: impl FnOnce(bool) -> BinSet) -> (Rule, Cell) {
    let prefix_goes_right = criterion.right_is_larger(prefix, total);
    (Rule::Among(Box::new(levels(prefix_goes_right))), if prefix_goes_right { total - prefix } else { prefix })
}

/// The best split of a node by a feature, if it beats `best`. `cells` are the feature's bins from `first_bin` on.
pub fn split(
    criterion: &Criterion,
    feature: usize,
    (first_bin, cells): (u8, &[Cell]),
    terms: &Terms,
    best: &Option<Candidate>,
) -> Option<Candidate> {
    let total = terms.total;
    let (scale, fewest_rows) = (&criterion.scale, fewest_rows(criterion));
    let is_pooled = |cell: Cell| scale.rows(cell) < fewest_rows;
    let ([mean, smoothing], whole) = (prior(criterion, total), criterion.score(total, terms.bounds));

    // A key is a level's smoothed step, as bits that sort, with the level itself in the lowest bits.
    let (mut keys, mut levels, mut ceiling, mut pool) = ([0i64; 256], 0, 0.0, Cell::default());
    let mut enter = |level: usize, cell: Cell| {
        let (gradient, hessian) = (cell.gradient as f64, scale.hessian_units(cell));
        let step = (gradient - mean * hessian) / (hessian + smoothing);
        keys[levels] = sortable(step.to_bits().cast_signed()) & !LEVEL_BITS | level as i64;
        (levels, ceiling) = (levels + 1, ceiling + gradient * gradient / (hessian + 1e-9));
    };
    for (level, &cell) in cells.iter().enumerate() {
        if is_pooled(cell) { pool += cell } else { enter(level, cell) }
    }
    if pool.mass != 0 {
        enter(POOL, pool);
    }
    let docked = |score: f64| {
        if levels > 2 && score > whole { whole + docked(score - whole, criterion.noise, levels) } else { score }
    };
    // No two sets can score more than every level on its own.
    if levels < 2 || !beats(docked(ceiling * (1.0 + 1e-9)), feature, best) {
        return None;
    }
    keys[..levels].sort_unstable();
    let order = keys[..levels].iter().map(|key| (key & LEVEL_BITS) as usize);

    let (mut candidates, mut left) = ([Lefts::default(); 256 / LANES], Cell::default());
    let steps = order.clone().map(|level| cells.get(level).copied().unwrap_or(pool));
    for (at, cell) in steps.chain([Cell::default(); LANES]).take(levels.next_multiple_of(LANES)).enumerate() {
        left += cell;
        let lefts = &mut candidates[at / LANES];
        (lefts.gradients[at % LANES], lefts.masses[at % LANES]) = (left.gradient, left.mass);
    }
    let candidates = &candidates[..levels.div_ceil(LANES)];
    let peaks = scan(candidates, terms, &Interest::ALL);
    let places = (0..LANES).map(|lane| (peaks.scores[lane], peaks.steps[lane] as usize * LANES + lane));
    let (score, last) = places.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)))?;
    let (score, prefix) = (docked(score), candidates[last / LANES].lane(last % LANES));
    if !beats(score, feature, best) {
        return None;
    }

    let mut is_in_prefix = [false; POOL + 1];
    order.take(last + 1).for_each(|level| is_in_prefix[level] = true);
    let (rule, left) = rule(criterion, prefix, total, |side| {
        let seen = cells.iter().enumerate().filter(|(_, cell)| cell.mass != 0);
        let listed = seen.filter(|&(level, &cell)| is_in_prefix[if is_pooled(cell) { POOL } else { level }] == side);
        listed.map(|(level, _)| first_bin + level as u8).collect()
    });
    Some(Candidate { score, feature, rule, left })
}
