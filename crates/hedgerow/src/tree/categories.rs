//! Splits a feature's levels into two sets.
//!
//! The best set is a prefix of the levels in order of their Newton steps (Fisher, 1958).

use super::criterion::{Candidate, Criterion, beats};
use crate::kernel::gradients::Cell;
use crate::kernel::histogram::LANES;
use crate::kernel::route::{BinSet, Rule};
use crate::kernel::scan::{Lefts, scan};

pub static TUNE: std::sync::LazyLock<Vec<f64>> = std::sync::LazyLock::new(|| {
    std::env::var("TUNE").unwrap_or("10 1 0".into()).split(' ').map(|x| x.parse().unwrap()).collect()
});

/// The best split of a node by a feature, if it beats `best`. `cells` are the feature's bins from `first_bin` on.
pub fn split(
    criterion: &Criterion,
    feature: usize,
    (first_bin, cells): (u8, &[Cell]),
    total: Cell,
    best: &Option<Candidate>,
) -> Option<Candidate> {
    let scale = &criterion.scale;
    let (hessian, whole) = (scale.hessian_units(total).max(1.0), criterion.score(total));
    let (mean, smoothing) = (total.gradient as f64 / hessian, TUNE[0] * hessian / f64::from(scale.rows(total)));

    // Each key is a level's smoothed step, as bits that sort, with the level in the lowest byte.
    let (mut keys, mut levels, mut ceiling) = ([0i64; 256], 0, 0.0);
    for (level, &cell) in cells.iter().enumerate() {
        let (gradient, hessian) = (cell.gradient as f64, scale.hessian_units(cell));
        let bits = ((gradient - mean * hessian) / (hessian + smoothing)).to_bits().cast_signed();
        keys[levels] = (bits ^ (bits >> 63 & i64::MAX)) & !255 | level as i64;
        levels += usize::from(cell.mass != 0);
        ceiling += gradient * gradient / (hessian + 1e-9);
    }
    let discounted = |score: f64| {
        let (gain, chance) = (score - whole, TUNE[1] * criterion.noise * (levels - 2) as f64);
        if levels == 2 || gain <= 0.0 {
            score
        } else if TUNE[2] == 0.0 {
            whole + gain * (gain / (gain + chance))
        } else {
            whole + (gain - chance).max(gain * 0.01)
        }
    };
    // No two sets can score more than every level on its own.
    if levels < 2 || !beats(discounted(ceiling * (1.0 + 1e-9)), feature, best) {
        return None;
    }
    let keys = &mut keys[..levels];
    keys.sort_unstable();

    let (mut candidates, mut left) = ([Lefts::default(); 256 / LANES], Cell::default());
    for (at, key) in keys.iter().enumerate() {
        left += cells[(key & 255) as usize];
        let lefts = &mut candidates[at / LANES];
        (lefts.gradients[at % LANES], lefts.masses[at % LANES]) = (left.gradient, left.mass);
    }
    let peaks = scan(&candidates[..levels.div_ceil(LANES)], &criterion.terms(total));
    let places = (0..LANES).map(|lane| (peaks.scores[lane], peaks.steps[lane] as usize * LANES + lane));
    let (score, last) = places.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)))?;
    let (score, left) = (discounted(score), candidates[last / LANES].lane(last % LANES));
    beats(score, feature, best).then(|| {
        // Only the smaller side is listed, so a level that the node never saw follows the larger.
        let right_is_larger = criterion.right_is_larger(left, total);
        let (listed, left) = if right_is_larger { (&keys[..=last], total - left) } else { (&keys[last + 1..], left) };
        let set: BinSet = listed.iter().map(|key| first_bin + (key & 255) as u8).collect();
        Candidate { score, feature, rule: Rule::Among(Box::new(set)), left }
    })
}
