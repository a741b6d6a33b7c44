//! Path-dependent Shapley values of one tree, with a row in each vector lane.
//!
//! Let each column be known with chance t. A row then follows a path's tests on one column with chance
//! f(t) = t·o + (1 - t)·p, where o is 1 if it passes them all, and p is the share of training rows that do. A leaf
//! adds its value times the product of those chances, and a column's Shapley value is the integral over t of that
//! term times f's *slope*, (o - p) / f(t) (Owen, 1972). The integrand is a polynomial, so Gauss's rule is exact.
//!
//! Products are taken on the way down the tree, and the leaves' terms are summed on the way up. Each edge then credits
//! its column with the sum below it, times the change that the edge makes to the column's slope.

use std::f64::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use super::vectorized;

/// The most rows that are taken through a tree at once.
pub const BATCH: usize = 64;

/// One value for each of eight rows.
pub type Lanes = [f64; 8];

/// A step from a node to a child. A tree's edges come depth first, left before right.
pub struct Edge {
    pub split: u32,
    pub goes_right: bool,
    /// The child's depth, and its number if it is a leaf.
    pub depth: u32,
    pub leaf: Option<u32>,
    pub column: u32,
    /// The depth of the last edge above it on the same column, or 0.
    pub earlier: u32,
    /// The child's share of the parent's training rows.
    pub share: f64,
}

/// Points from 0 to 1, and their weights.
pub struct Quadrature(Vec<(f64, f64)>);

impl Quadrature {
    /// The Gauss-Legendre rule for paths of up to so many different columns.
    ///
    /// Half as many points are exact. A product of n chances has Legendre coefficients that fall as e^(-k²/n), so on
    /// long paths a few times √n points leave nothing but rounding.
    pub fn new(columns: usize) -> Self {
        let points = columns.div_ceil(2).clamp(1, 2 + (14 * columns).isqrt()) as u32;
        let count = f64::from(points);
        let legendre = |x: f64| {
            let next = |(below, at): (f64, f64), k: f64| (at, ((2.0 * k + 1.0) * x * at - k * below) / (k + 1.0));
            let (below, at) = (1..points).map(f64::from).fold((1.0, x), next);
            (at, count * (x * at - below) / (x * x - 1.0))
        };
        let point = |index: u32| {
            let guess = (PI * (f64::from(index) + 0.75) / (count + 0.5)).cos();
            let root = (0..8).fold(guess, |x, _| {
                let (value, slope) = legendre(x);
                x - value / slope
            });
            ((1.0 + root) / 2.0, ((1.0 - root * root) * legendre(root).1.powi(2)).recip())
        };
        Self((0..points).map(point).collect())
    }
}

/// Where credit goes: to cells, each of which has so many runs of eight rows.
pub struct Ledger<'a> {
    pub cells: &'a mut [Lanes],
    pub runs: usize,
    /// A pair of columns has the cell that is their dot product with these. If the second is 0, pairs are left out.
    pub strides: [usize; 2],
}

impl Ledger<'_> {
    #[inline(always)]
    fn credit<S: Simd>(&mut self, [first, second]: [u32; 2], run: usize, amount: f64x8<S>) {
        let cell = first as usize * self.strides[0] + second as usize * self.strides[1];
        let lanes = &mut self.cells[cell * self.runs + run];
        (f64x8::load_array_ref(amount.token(), lanes) + amount).store_slice(lanes);
    }
}

/// An edge on the way to the current node.
#[derive(Clone, Default)]
struct Level {
    edge: usize,
    /// The rows that pass all the tests on its column so far, and the share of training rows that do.
    passing: u64,
    share: f64,
    /// Whether an edge further down is on the same column.
    is_superseded: bool,
    points: Vec<Point>,
    /// For each run of rows and each point: the product of the chances so far, and the sum of the terms below.
    products: Vec<Lanes>,
    sums: Vec<Lanes>,
}

/// A column's inverse chance at one point for a row that passes, and its slopes for one that does and does not.
#[derive(Clone, Copy)]
struct Point {
    inverse: f64,
    slopes: [f64; 2],
}

/// Memory that goes from tree to tree.
#[derive(Default)]
pub struct Path {
    levels: Vec<Level>,
    /// For each point, a factor for the rows that still pass, and one for those that have just failed.
    factors: Vec<[f64; 2]>,
}

impl Path {
    /// Credits each column with its Shapley values, in the cell that pairs it with itself. Each other pair's two cells
    /// get amounts that add up to twice its interaction value. `right` has each split's rows that go right.
    pub fn explain(&mut self, edges: &[Edge], rule: &Quadrature, right: &[u64], values: &[f64], ledger: &mut Ledger) {
        let depth = edges.iter().map(|edge| edge.depth as usize).max().unwrap_or(0);
        self.levels.resize(self.levels.len().max(depth + 1), Level::default());
        for level in &mut self.levels[..=depth] {
            level.products.resize(ledger.runs * rule.0.len(), [1.0; 8]);
            level.sums.resize(ledger.runs * rule.0.len(), [0.0; 8]);
            level.points.clear();
            level.points.extend(rule.0.iter().map(|(t, _)| Point { inverse: 1.0, slopes: [0.0, (t - 1.0).recip()] }));
        }
        (self.levels[0].passing, self.levels[0].share) = (u64::MAX, 1.0);
        self.factors.resize(rule.0.len(), [0.0; 2]);
        vectorized!(simd => for (at, edge) in edges.iter().enumerate() {
            self.descend(simd, at, edge, rule, right[edge.split as usize]);
            for depth in (edges.get(at + 1).map_or(1, |next| next.depth)..=edge.depth).rev() {
                self.ascend(simd, edges, depth as usize, rule, values, ledger);
            }
        });
    }

    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S, at: usize, edge: &Edge, rule: &Quadrature, right: u64) {
        let (above, [level, ..]) = self.levels.split_at_mut(edge.depth as usize) else { return };
        above[edge.earlier as usize].is_superseded = true;
        let (parent, earlier) = (&above[above.len() - 1], &above[edge.earlier as usize]);
        level.passing = earlier.passing & if edge.goes_right { right } else { !right };
        (level.edge, level.share, level.is_superseded) = (at, earlier.share * edge.share, false);
        for (((point, factors), before), (t, _)) in
            level.points.iter_mut().zip(&mut self.factors).zip(&earlier.points).zip(&rule.0)
        {
            let unknown = (1.0 - t) * level.share;
            point.inverse = (t + unknown).recip();
            point.slopes[0] = (1.0 - level.share) * point.inverse;
            *factors = [(t + unknown) * before.inverse, unknown * before.inverse];
        }
        let runs = level.products.chunks_exact_mut(rule.0.len()).zip(parent.products.chunks_exact(rule.0.len()));
        for (run, (products, above)) in runs.enumerate() {
            let masks = [mask(simd, level.passing, run), mask(simd, earlier.passing, run)];
            for ((product, above), &factors) in products.iter_mut().zip(above).zip(&self.factors) {
                (f64x8::load_array_ref(simd, above) * choose(masks, factors, edge.share)).store_slice(product);
            }
        }
    }

    #[inline(always)]
    fn ascend<S: Simd>(
        &mut self,
        simd: S,
        edges: &[Edge],
        depth: usize,
        rule: &Quadrature,
        values: &[f64],
        ledger: &mut Ledger,
    ) {
        let (above, [level, ..]) = self.levels.split_at_mut(depth) else { return };
        let (edge, points) = (&edges[level.edge], rule.0.len());
        let (terms, scale) = edge.leaf.map_or((&level.sums, 1.0), |leaf| (&level.products, values[leaf as usize]));
        let earlier = &above[edge.earlier as usize];
        for (((factors, point), before), (_, weight)) in
            self.factors.iter_mut().zip(&level.points).zip(&earlier.points).zip(&rule.0)
        {
            *factors = point.slopes.map(|slope| (slope - before.slopes[0]) * weight * scale);
        }
        let (passing, zero) = ([level.passing, earlier.passing], f64x8::splat(simd, 0.0));

        let runs = terms.chunks_exact(points).zip(above[depth - 1].sums.chunks_exact_mut(points));
        for (run, (terms, sums)) in runs.enumerate() {
            let (masks, mut credit) = ([mask(simd, passing[0], run), mask(simd, passing[1], run)], zero);
            for ((term, sum), &factors) in terms.iter().zip(sums).zip(&self.factors) {
                let term = f64x8::load_array_ref(simd, term);
                credit += term * choose(masks, factors, 0.0);
                (term * scale + if edge.goes_right { f64x8::load_array_ref(simd, sum) } else { zero }).store_slice(sum);
            }
            ledger.credit([edge.column; 2], run, credit);
        }

        // A pair's interaction is the same integral with both columns' slopes.
        let others = if ledger.strides[1] > 0 { &above[1..] } else { &[] };
        for other in others.iter().filter(|other| !other.is_superseded) {
            for (run, terms) in terms.chunks_exact(points).enumerate() {
                let (masks, mut credit) = ([mask(simd, passing[0], run), mask(simd, passing[1], run)], zero);
                let passes = mask(simd, other.passing, run);
                for ((term, &factors), Point { slopes, .. }) in terms.iter().zip(&self.factors).zip(&other.points) {
                    let slope = passes.select(f64x8::splat(simd, slopes[0]), f64x8::splat(simd, slopes[1]));
                    credit += f64x8::load_array_ref(simd, term) * choose(masks, factors, 0.0) * slope;
                }
                ledger.credit([edge.column, edges[other.edge].column], run, credit);
            }
        }
        above[edge.earlier as usize].is_superseded = false;
    }
}

#[inline(always)]
fn mask<S: Simd>(simd: S, rows: u64, run: usize) -> mask64x8<S> {
    mask64x8::from_bitmask(simd, rows >> (8 * run) & 0xff)
}

/// For each row, by whether it passes now and did before: one of two factors, or another if it had failed already.
#[inline(always)]
fn choose<S: Simd>([now, before]: [mask64x8<S>; 2], [passes, fails]: [f64; 2], failed: f64) -> f64x8<S> {
    let simd = now.token();
    now.select(f64x8::splat(simd, passes), before.select(f64x8::splat(simd, fails), f64x8::splat(simd, failed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rule_integrates_any_product_of_chances() {
        for columns in [1, 2, 3, 10, 41, 60, 200, 900] {
            let Quadrature(points) = Quadrature::new(columns);
            // The integral of t^a (1 - t)^b is a! b! / (a + b + 1)!.
            for a in 0..columns as i32 {
                let b = columns as i32 - 1 - a;
                let ways: f64 = (1..=a).map(|k| f64::from(b + k) / f64::from(k)).product();
                let found: f64 = points.iter().map(|(t, weight)| weight * t.powi(a) * (1.0 - t).powi(b)).sum();
                assert!((found * ways * columns as f64 - 1.0).abs() < 1e-11, "{a} of {columns}");
            }
        }
    }
}
