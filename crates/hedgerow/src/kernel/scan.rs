//! Scores every candidate split of a block, one feature a lane.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8};

use super::gradients::Cell;
use super::histogram::{Bin, LANES};
use super::math::ROUNDER;
use super::{prefetch, vectorized};

/// For each lane, the sums over the rows that one candidate sends left.
///
/// Nodes keep these running sums rather than the bins' own: they subtract just as well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lefts {
    pub gradients: [i64; LANES],
    pub masses: [i64; LANES],
}

impl Lefts {
    pub fn lane(&self, lane: usize) -> Cell {
        Cell { gradient: self.gradients[lane], mass: self.masses[lane] }
    }
}

/// What a node's candidates are judged by, in the units of its cells.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub total: Cell,
    pub count_bits: u32,
    pub min_rows: u32,
    pub l1: f64,
    /// Above zero, so that nothing is divided by zero.
    pub l2: f64,
}

/// The score of a candidate that leaves too few rows on one side.
pub const INVALID: f64 = -1.0;

/// Each lane's best score, and the first step that reached it.
#[derive(Clone, Copy, Debug)]
pub struct Peaks {
    pub scores: [f64; LANES],
    pub steps: [i64; LANES],
}

#[derive(Clone, Copy)]
struct Sums<S: Simd> {
    gradients: i64x8<S>,
    masses: i64x8<S>,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn splat(simd: S, cell: Cell) -> Self {
        Self { gradients: i64x8::splat(simd, cell.gradient), masses: i64x8::splat(simd, cell.mass) }
    }

    #[inline(always)]
    fn of_bin(simd: S, bin: &Bin) -> Self {
        let [first, second]: &[[i64; 8]; 2] = bytemuck::cast_ref(bin);
        let (gradients, masses) = i64x8::load_array_ref(simd, first).deinterleave(i64x8::load_array_ref(simd, second));
        Self { gradients, masses }
    }

    #[inline(always)]
    fn load(simd: S, lefts: &Lefts) -> Self {
        Self {
            gradients: i64x8::load_array_ref(simd, &lefts.gradients),
            masses: i64x8::load_array_ref(simd, &lefts.masses),
        }
    }

    #[inline(always)]
    fn store(self, lefts: &mut Lefts) {
        self.gradients.store_array(&mut lefts.gradients);
        self.masses.store_array(&mut lefts.masses);
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self { gradients: self.gradients + other.gradients, masses: self.masses + other.masses }
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self { gradients: self.gradients - other.gradients, masses: self.masses - other.masses }
    }
}

#[inline(always)]
fn to_float<S: Simd>(units: i64x8<S>) -> f64x8<S> {
    (units + ROUNDER.to_bits().cast_signed()).bitcast::<f64x8<S>>() - ROUNDER
}

/// Keeps the best of the candidates offered to it.
#[derive(Clone, Copy)]
struct Judge<S: Simd> {
    terms: Terms,
    gradient: f64,
    hessian: f64,
    count_mask: i64,
    /// How many different row counts the left side may have.
    allowed_counts: i64,
    scores: f64x8<S>,
    steps: i64x8<S>,
}

impl<S: Simd> Judge<S> {
    #[inline(always)]
    fn new(simd: S, terms: &Terms) -> Self {
        let count_mask = (1 << terms.count_bits) - 1;
        Self {
            terms: *terms,
            gradient: terms.total.gradient as f64,
            hessian: (terms.total.mass >> terms.count_bits) as f64,
            count_mask,
            allowed_counts: (terms.total.mass & count_mask) - 2 * i64::from(terms.min_rows) + 1,
            scores: f64x8::splat(simd, INVALID),
            steps: i64x8::splat(simd, 0),
        }
    }

    /// A candidate's score is the sum over its two sides of G² / (H + l2), with G shrunk towards zero by l1.
    #[inline(always)]
    fn offer(&mut self, left: Sums<S>, step: i64x8<S>) {
        let Terms { count_bits, min_rows, l1, l2, .. } = self.terms;
        let mut gradient_left = to_float(left.gradients);
        let mut gradient_right = f64x8::splat(step.token(), self.gradient) - gradient_left;
        if l1 > 0.0 {
            gradient_left = (gradient_left.abs() - l1).max(0.0);
            gradient_right = (gradient_right.abs() - l1).max(0.0);
        }
        let hessian_left = to_float((left.masses.cast_unsigned() >> count_bits).cast_signed());
        let hessian_right = f64x8::splat(step.token(), self.hessian) - hessian_left + l2;
        let hessian_left = hessian_left + l2;
        let score = (gradient_left * gradient_left * hessian_right + gradient_right * gradient_right * hessian_left)
            / (hessian_left * hessian_right);
        // A count below the minimum wraps round to a large one, so one comparison checks both sides.
        let valid = ((left.masses - i64::from(min_rows)) & self.count_mask).simd_lt(self.allowed_counts);
        let score = valid.select(score, f64x8::splat(step.token(), INVALID));
        self.steps = score.simd_gt(self.scores).select(step, self.steps);
        self.scores = self.scores.max(score);
    }

    #[inline(always)]
    fn peaks(self) -> Peaks {
        Peaks { scores: self.scores.to_array(), steps: self.steps.to_array() }
    }
}

/// The best of some candidates.
pub fn scan(candidates: &[Lefts], terms: &Terms) -> Peaks {
    vectorized!(simd => scan_less(simd, candidates, Sums::splat(simd, Cell::default()), terms))
}

/// The best of some candidates, once the first one's rows (those with a missing value) are moved to the right.
pub fn scan_without_first(candidates: &[Lefts], terms: &Terms) -> Peaks {
    vectorized!(simd => scan_less(simd, candidates, Sums::load(simd, &candidates[0]), terms))
}

#[inline(always)]
fn scan_less<S: Simd>(simd: S, candidates: &[Lefts], moved: Sums<S>, terms: &Terms) -> Peaks {
    let (mut judge, mut step) = (Judge::new(simd, terms), i64x8::splat(simd, 0));
    for lefts in candidates {
        judge.offer(Sums::load(simd, lefts).minus(moved), step);
        step += 1;
    }
    judge.peaks()
}

/// Where a node's candidates go, and what judges them.
pub type Side<'a> = Option<(&'a mut [Lefts], &'a Terms)>;

/// Turns the bins of a node whose rows sum to `total` into candidates, scores them, and zeroes the bins.
///
/// `sibling` comes in holding the parent's candidates and leaves holding the other child's. `omitted` gives, for
/// each lane, the place in `bins` of a bin that was not filled and is worked out from the total.
/// Returns the peaks of the node and of its sibling. A node that plainly has no valid candidate gets neither peaks
/// nor candidates.
pub fn accumulate(
    bins: &mut [Bin],
    total: Cell,
    omitted: Option<&[i64; LANES]>,
    node: Side,
    sibling: Side,
) -> [Option<Peaks>; 2] {
    vectorized!(simd => {
        let mut node = node;
        let omitted = omitted.map(#[inline(always)] |places| {
            let mut filled = Sums::splat(simd, Cell::default());
            for bin in &*bins {
                filled = filled.plus(Sums::of_bin(simd, bin));
            }
            // One side of any split has only rows that were filled in.
            if let Some((_, terms)) = &node
                && (filled.masses & ((1 << terms.count_bits) - 1)).simd_lt(i64::from(terms.min_rows)).all_true()
            {
                node = None;
            }
            (i64x8::load_array_ref(simd, places), Sums::splat(simd, total).minus(filled))
        });
        let (peaks, steps) = match (node, sibling) {
            (Some(node), Some(sibling)) => accumulate_on(simd, bins, omitted, Some(node), Some(sibling)),
            (Some(node), None) => accumulate_on(simd, bins, omitted, Some(node), None),
            (None, Some(sibling)) => accumulate_on(simd, bins, omitted, None, Some(sibling)),
            (None, None) => ([None; 2], 0),
        };
        for bin in &mut bins[steps..] {
            Sums::splat(simd, Cell::default()).store(bytemuck::cast_mut(bin));
        }
        peaks
    })
}

/// How many candidates before their use those of a parent, which have often left the cache, are asked for.
const STEPS_AHEAD: usize = 24;

/// Also returns the number of bins that it used and zeroed.
#[inline(always)]
fn accumulate_on<S: Simd>(
    simd: S,
    bins: &mut [Bin],
    omitted: Option<(i64x8<S>, Sums<S>)>,
    mut node: Side,
    mut sibling: Side,
) -> ([Option<Peaks>; 2], usize) {
    let (steps, terms) = node.as_ref().or(sibling.as_ref()).map(|side| (side.0.len(), side.1)).expect("one side");
    let mut node_judge = Judge::new(simd, node.as_ref().map_or(terms, |side| side.1));
    let mut sibling_judge = Judge::new(simd, sibling.as_ref().map_or(terms, |side| side.1));
    let nothing = Sums::splat(simd, Cell::default());
    let (mut left, mut step) = (nothing, i64x8::splat(simd, 0));
    for (at, bin) in bins[..steps].iter_mut().enumerate() {
        left = left.plus(Sums::of_bin(simd, bin));
        nothing.store(bytemuck::cast_mut(bin));
        if let Some((places, unfilled)) = omitted {
            let (here, with) = (step.simd_eq(places), left.plus(unfilled));
            left = Sums {
                gradients: here.select(with.gradients, left.gradients),
                masses: here.select(with.masses, left.masses),
            };
        }
        if let Some((candidates, _)) = &mut node {
            left.store(&mut candidates[at]);
            node_judge.offer(left, step);
        }
        if let Some((candidates, _)) = &mut sibling {
            let later = candidates.as_ptr().wrapping_add(at + STEPS_AHEAD).addr();
            prefetch(later);
            prefetch(later + 64);
            let sibling_left = Sums::load(simd, &candidates[at]).minus(left);
            sibling_left.store(&mut candidates[at]);
            sibling_judge.offer(sibling_left, step);
        }
        step += 1;
    }
    ([node.and(Some(node_judge.peaks())), sibling.and(Some(sibling_judge.peaks()))], steps)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::testing::on_every_level;

    const COUNT_BITS: u32 = 12;

    /// The best score and step among the running sums of `cells`, from `skip` on.
    fn naive_peak(cells: &[Cell], skip: usize, terms: &Terms) -> (f64, i64) {
        let side = |cell: Cell| {
            ((cell.gradient as f64).abs() - terms.l1).max(0.0).powi(2) / ((cell.mass >> COUNT_BITS) as f64 + terms.l2)
        };
        let (mut best, mut left) = ((INVALID, 0), Cell::default());
        for (step, &cell) in cells.iter().enumerate().skip(skip) {
            left += cell;
            let right = terms.total - left;
            let enough = [left, right].iter().all(|side| side.mass % (1 << COUNT_BITS) >= terms.min_rows.into());
            if enough && side(left) + side(right) > best.0 {
                best = (side(left) + side(right), step as i64);
            }
        }
        best
    }

    #[test]
    fn peaks_match_a_naive_search() {
        on_every_level(|rng| {
            for (min_rows, l1) in [(1, 0.0), (30, 0.0), (5, 4e5), (400, 0.0)] {
                let mut random_node = || {
                    let (mut bins, mut total) = (vec![Bin::default(); 40], Cell::default());
                    for _ in 0..300 {
                        let mass = rng.random_range(1..1000i64) << COUNT_BITS | 1;
                        let cell = Cell { gradient: rng.random_range(-100_000..100_000), mass };
                        (0..LANES).for_each(|lane| bins[rng.random_range(0..40)].0[lane] += cell);
                        total += cell;
                    }
                    (bins, Terms { total, count_bits: COUNT_BITS, min_rows, l1, l2: 50.0 })
                };
                let nodes = [random_node(), random_node()];
                let [(bins, terms), (sibling_bins, sibling_terms)] = &nodes;
                let mut parent_bins = bins.clone();
                crate::kernel::histogram::merge(&mut parent_bins, &mut sibling_bins.clone());
                let (mut own, mut inherited) = (vec![Lefts::default(); 40], vec![Lefts::default(); 40]);
                accumulate(&mut parent_bins, Cell::default(), None, Some((&mut inherited, terms)), None);

                let (mut holed, omitted) = (bins.clone(), [0, 1, 2, 39, 20, 7, 7, 38]);
                (0..LANES).for_each(|lane| holed[omitted[lane] as usize].0[lane] = Cell::default());
                let (node, sibling) = (Some((&mut own[..], terms)), Some((&mut inherited[..], sibling_terms)));
                let [first, second] = accumulate(&mut holed, terms.total, Some(&omitted), node, sibling);
                assert_eq!(holed, [Bin::default(); 40]);

                let found = [
                    (first, 0, 0),
                    (second, 1, 0),
                    (Some(scan(&own, terms)), 0, 0),
                    (Some(scan_without_first(&own, terms)), 0, 1),
                ];
                for (peaks, node, skip) in found {
                    let peaks = peaks.unwrap_or(Peaks { scores: [INVALID; LANES], steps: [0; LANES] });
                    for lane in 0..LANES {
                        let cells: Vec<_> = nodes[node].0.iter().map(|bin| bin.0[lane]).collect();
                        let (score, step) = naive_peak(&cells, skip, &nodes[node].1);
                        assert!((peaks.scores[lane] - score).abs() <= 1e-12 * score.abs());
                        assert_eq!(peaks.steps[lane], step);
                    }
                }
            }
        });
    }
}
