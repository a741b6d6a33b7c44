//! Scores every candidate split of a block, one feature a lane.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8, mask64x8};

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
    /// Under monotone constraints, the least and the most that a side's step may be.
    pub bounds: Option<[f64; 2]>,
}

/// The score of a candidate that leaves too few rows on one side, or that was passed over.
const INVALID: f64 = -1.0;

/// Candidates are passed over, or not, in runs of this many.
pub const RUN: usize = 16;

/// How many candidates before their use those of a parent, which have often left the cache, are asked for.
const STEPS_AHEAD: usize = 24;

/// Which candidates are of interest: those of some lanes that score at least as much as a known one.
#[derive(Clone, Copy)]
pub struct Interest {
    /// One bit a lane.
    pub lanes: u8,
    pub floor: f64,
    /// Where there are bounds: 1 for a lane whose right step must be at least its left, -1 for the reverse, or else 0.
    pub directions: [f64; LANES],
}

impl Interest {
    /// Every candidate that scores anything.
    pub const ALL: Self = Self { lanes: u8::MAX, floor: 0.0, directions: [0.0; LANES] };
}

/// Each lane's best score, and the first step that reached it. Only the best of the lanes of interest is sure to be
/// exact, and only if it reaches the floor; the others may be too low.
#[derive(Clone, Copy, Debug)]
pub struct Peaks {
    pub scores: [f64; LANES],
    pub steps: [i64; LANES],
    /// From this step on, no lane has a candidate with enough rows on both sides.
    pub reach: usize,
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

/// A node's terms, in the form that its candidates are judged in.
#[derive(Clone, Copy)]
struct Judge<S: Simd> {
    terms: Terms,
    gradient: f64x8<S>,
    hessian: f64x8<S>,
    count_mask: i64,
    /// The fewest and the most rows that the left side may have.
    left_rows: [i64; 2],
    /// What is taken from every candidate's left side.
    moved: Sums<S>,
}

impl<S: Simd> Judge<S> {
    #[inline(always)]
    fn new(terms: &Terms, moved: Sums<S>) -> Self {
        let (simd, count_mask) = (moved.masses.token(), (1 << terms.count_bits) - 1);
        Self {
            terms: *terms,
            gradient: f64x8::splat(simd, terms.total.gradient as f64),
            hessian: f64x8::splat(simd, (terms.total.mass >> terms.count_bits) as f64),
            count_mask,
            left_rows: [terms.min_rows.into(), (terms.total.mass & count_mask) - i64::from(terms.min_rows)],
            moved,
        }
    }

    /// The gradient, hessian and rows of a candidate's left side.
    #[inline(always)]
    fn left(&self, lefts: &Lefts) -> (f64x8<S>, f64x8<S>, i64x8<S>) {
        let left = Sums::load(self.gradient.token(), lefts).minus(self.moved);
        let hessian = (left.masses.cast_unsigned() >> self.terms.count_bits).cast_signed();
        (to_float(left.gradients), to_float(hessian), left.masses & self.count_mask)
    }

    /// Whether some count of rows from `fewest` to `most` is allowed on the left.
    #[inline(always)]
    fn allows(&self, fewest: i64x8<S>, most: i64x8<S>) -> mask64x8<S> {
        most.simd_ge(self.left_rows[0]) & fewest.simd_le(self.left_rows[1])
    }

    /// The sum over a candidate's two sides of G² / (H + l2), with G shrunk towards zero by l1.
    #[inline(always)]
    fn score(&self, lefts: &Lefts) -> f64x8<S> {
        let (Terms { l1, l2, .. }, (mut gradient_left, hessian_left, rows)) = (self.terms, self.left(lefts));
        let mut gradient_right = self.gradient - gradient_left;
        if l1 > 0.0 {
            gradient_left = (gradient_left.abs() - l1).max(0.0);
            gradient_right = (gradient_right.abs() - l1).max(0.0);
        }
        let (hessian_left, hessian_right) = (hessian_left + l2, self.hessian - hessian_left + l2);
        let score = (gradient_left * gradient_left * hessian_right + gradient_right * gradient_right * hessian_left)
            / (hessian_left * hessian_right);
        self.allows(rows, rows).select(score, f64x8::splat(rows.token(), INVALID))
    }

    /// The same where steps are held within bounds and in order. It is never the higher of the two.
    #[inline(always)]
    fn bounded_score(&self, lefts: &Lefts, bounds: [f64; 2], directions: f64x8<S>) -> f64x8<S> {
        let (gradient, hessian, rows) = self.left(lefts);
        let left = self.bounded_side(gradient, hessian, bounds);
        let right = self.bounded_side(self.gradient - gradient, self.hessian - hessian, bounds);
        let is_valid = self.allows(rows, rows) & ((right.0 - left.0) * directions).simd_ge(0.0);
        is_valid.select(left.1 + right.1, f64x8::splat(rows.token(), INVALID))
    }

    /// A side's step, and its part of the score.
    #[inline(always)]
    fn bounded_side(&self, gradient: f64x8<S>, hessian: f64x8<S>, [least, most]: [f64; 2]) -> (f64x8<S>, f64x8<S>) {
        let (gradient, hessian) =
            ((gradient.abs() - self.terms.l1).max(0.0).copysign(gradient), hessian + self.terms.l2);
        let step = (-gradient / hessian).max(least).min(most);
        (step, -step * (gradient * 2.0 + hessian * step))
    }

    /// Whether a run of candidates may hold one that reaches a score. It costs a third as much as scoring them.
    ///
    /// With a and b the sides' H + l2, and S = a + b, a score is at most G² / S + S d² / ab, where d is the left
    /// gradient less its share a / S of G. Along a run a only grows, so ab is least at one end.
    #[inline(always)]
    fn may_reach(&self, run: &[Lefts], score: f64) -> mask64x8<S> {
        let (l2, sum) = (self.terms.l2, self.hessian + 2.0 * self.terms.l2);
        let (step, mut highest) = (self.gradient / sum, f64x8::splat(sum.token(), f64::NEG_INFINITY));
        let mut lowest = -highest;
        for lefts in run {
            let (gradient, hessian, _) = self.left(lefts);
            let excess = gradient - step * hessian;
            (highest, lowest) = (highest.max(excess), lowest.min(excess));
        }
        let excess = (highest - step * l2).max(step * l2 - lowest);
        let (first, last) = (self.left(&run[0]).1, self.left(&run[run.len() - 1]).1);
        let product = ((first + l2) * (self.hessian - first + l2)).min((last + l2) * (self.hessian - last + l2));
        // The margin is far above any rounding, and lets ties through.
        (step * self.gradient + sum * excess * excess / product).simd_ge(score * (1.0 - 1e-9))
    }

    #[inline(always)]
    fn peaks(&self, candidates: &[Lefts], interest: &Interest) -> Peaks {
        let directions = f64x8::load_array_ref(self.gradient.token(), &interest.directions);
        match self.terms.bounds {
            None => self.peaks_by(
                candidates,
                interest,
                #[inline(always)]
                |lefts| self.score(lefts),
            ),
            Some(bounds) => self.peaks_by(
                candidates,
                interest,
                #[inline(always)]
                |lefts| self.bounded_score(lefts, bounds, directions),
            ),
        }
    }

    #[inline(always)]
    fn peaks_by(&self, candidates: &[Lefts], interest: &Interest, score: impl Fn(&Lefts) -> f64x8<S>) -> Peaks {
        let (simd, mut floor, mut reach) = (self.gradient.token(), interest.floor, 0);
        let lanes = mask64x8::from_bitmask(simd, interest.lanes.into());
        let (mut scores, mut steps) = (f64x8::splat(simd, INVALID), i64x8::splat(simd, 0));
        for (at, run) in candidates.chunks(RUN).enumerate() {
            let allowed = self.allows(self.left(&run[0]).2, self.left(&run[run.len() - 1]).2);
            reach = if allowed.any_true() { at * RUN + run.len() } else { reach };
            if !(allowed & lanes).any_true()
                || (run.len() > 4 && !(allowed & lanes & self.may_reach(run, floor)).any_true())
            {
                continue;
            }
            let mut step = i64x8::splat(simd, (at * RUN) as i64);
            for lefts in run {
                let score = score(lefts);
                (steps, scores, step) = (score.simd_gt(scores).select(step, steps), scores.max(score), step + 1);
            }
            if candidates.len() > RUN {
                floor = lanes.select(scores, f64x8::splat(simd, floor)).max(floor).reduce_max();
            }
        }
        Peaks { scores: scores.to_array(), steps: steps.to_array(), reach }
    }
}

/// The best of some candidates, whose left sides must only grow from step to step.
pub fn scan(candidates: &[Lefts], terms: &Terms, interest: &Interest) -> Peaks {
    vectorized!(simd => Judge::new(terms, Sums::splat(simd, Cell::default())).peaks(candidates, interest))
}

/// The same, once the first candidate's rows (those with a missing value) are moved to the right.
pub fn scan_without_first(candidates: &[Lefts], terms: &Terms, interest: &Interest) -> Peaks {
    vectorized!(simd => Judge::new(terms, Sums::load(simd, &candidates[0])).peaks(candidates, interest))
}

/// The most rows that any lane has in some bins.
pub fn most_rows(bins: &[Bin], count_bits: u32) -> u32 {
    vectorized!(simd => {
        let mut masses = i64x8::splat(simd, 0);
        for bin in bins {
            masses += Sums::of_bin(simd, bin).masses;
        }
        (masses & ((1 << count_bits) - 1)).reduce_max() as u32
    })
}

/// Turns the bins of a node whose rows sum to `total` into as many candidates as `node` holds, and zeroes
/// the bins.
///
/// `sibling` comes in holding the parent's candidates and leaves holding the other child's. `omitted` gives, for
/// each lane, the place in `bins` of a bin that was not filled and is worked out from the total.
pub fn accumulate(
    bins: &mut [Bin],
    total: Cell,
    omitted: Option<&[i64; LANES]>,
    node: &mut [Lefts],
    sibling: Option<&mut [Lefts]>,
) {
    vectorized!(simd => {
        let (nothing, mut sibling) = (Sums::splat(simd, Cell::default()), sibling);
        let mut unfilled = Sums::splat(simd, total);
        for bin in omitted.map_or(&[][..], |_| bins) {
            unfilled = unfilled.minus(Sums::of_bin(simd, bin));
        }
        let (mut left, mut step) = (nothing, i64x8::splat(simd, 0));
        let (used, last) = bins.split_at_mut(node.len());
        for (at, (bin, lefts)) in used.iter_mut().zip(node).enumerate() {
            left = left.plus(Sums::of_bin(simd, bin));
            nothing.store(bytemuck::cast_mut(bin));
            if let Some(places) = omitted {
                let (here, with) = (step.simd_eq(i64x8::load_array_ref(simd, places)), left.plus(unfilled));
                (left.gradients, left.masses) = (here.select(with.gradients, left.gradients), here.select(with.masses, left.masses));
                step += 1;
            }
            left.store(lefts);
            if let Some(sibling) = &mut sibling {
                let later = sibling.as_ptr().wrapping_add(at + STEPS_AHEAD).addr();
                prefetch(later);
                prefetch(later + 64);
                Sums::load(simd, &sibling[at]).minus(left).store(&mut sibling[at]);
            }
        }
        for bin in last {
            nothing.store(bytemuck::cast_mut(bin));
        }
    })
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
                    (bins, Terms { total, count_bits: COUNT_BITS, min_rows, l1, l2: 50.0, bounds: None })
                };
                let nodes = [random_node(), random_node()];
                let [(bins, terms), (sibling_bins, sibling_terms)] = &nodes;
                let mut parent_bins = bins.clone();
                crate::kernel::histogram::merge(&mut parent_bins, &mut sibling_bins.clone());
                let (mut own, mut inherited) = (vec![Lefts::default(); 40], vec![Lefts::default(); 40]);
                accumulate(&mut parent_bins, Cell::default(), None, &mut inherited, None);

                assert_eq!(most_rows(bins, COUNT_BITS), 300);
                let (mut holed, omitted) = (bins.clone(), [0, 1, 2, 39, 20, 7, 7, 38]);
                (0..LANES).for_each(|lane| holed[omitted[lane] as usize].0[lane] = Cell::default());
                accumulate(&mut holed, terms.total, Some(&omitted), &mut own, Some(&mut inherited));
                assert_eq!(holed, [Bin::default(); 40]);

                for (candidates, bins, terms, skip) in
                    [(&own, bins, terms, 0), (&own, bins, terms, 1), (&inherited, sibling_bins, sibling_terms, 0)]
                {
                    for lane in 0..LANES {
                        let (score, step) =
                            naive_peak(&bins.iter().map(|bin| bin.0[lane]).collect::<Vec<_>>(), skip, terms);
                        // However much a floor passes over, it must not be the peak.
                        for floor in [0.0, score * (1.0 - 1e-12)] {
                            let peaks = [scan, scan_without_first][skip](
                                candidates,
                                terms,
                                &Interest { lanes: 1 << lane, floor, ..Interest::ALL },
                            );
                            assert!((peaks.scores[lane] - score).abs() <= 1e-12 * score.abs());
                            assert_eq!(peaks.steps[lane], step);
                            assert!(if score == INVALID { peaks.reach == 0 } else { peaks.reach > step as usize });
                        }
                    }
                }
            }
        });
    }
}
