//! How large each term is, which is all that standardising needs.

use serde::{Deserialize, Serialize};

use super::Design;
use crate::Result;
use crate::loss::Targets;

/// Fewer values than this may all happen to be tiny, and a weight that suited them would be huge for the next.
const ENOUGH_VALUES: f64 = 4.0;

/// Weighted sums over rows, slot by slot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// Of the rows whose value is not zero. The intercept's is the weight of all rows.
    pub counts: Vec<f64>,
    /// Of the values' squares.
    pub squares: Vec<f64>,
    /// Of the values of the terms that are not centred. Model formats 2 and 3 lack them.
    #[serde(default)]
    pub sums: Vec<f64>,
    /// The first sparse slot, and the mean square of all sparse values, if all rows were seen at once.
    #[serde(skip)]
    pooled: (usize, f64),
}

impl Moments {
    pub fn of(design: &Design, targets: &Targets) -> Result<Self> {
        let slots = design.slots();
        let mut counts = design.totals(
            3 * slots,
            targets,
            || (),
            |design, own_rows, rows, totals, ()| Self::add(design, own_rows, &targets.weights_at(rows), totals),
        )?;
        let (sums, squares, first) = (counts.split_off(2 * slots), counts.split_off(slots), design.dense_slots());
        let typical = squares[first..].iter().sum::<f64>() / counts[first..].iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Ok(Self { counts, squares, sums, pooled: (first, typical) })
    }

    /// Adds some rows to some totals: each slot's count, then each one's squares, then each one's sum.
    pub fn add(design: &Design, rows: &[u32], weights: &[f64], totals: &mut [f64]) {
        let (counts, rest) = totals.split_at_mut(totals.len() / 3);
        let (squares, sums) = rest.split_at_mut(counts.len());
        design.add_up_dense(rows, weights, counts, |value| f64::from(value != 0.0));
        design.add_up_dense(rows, weights, squares, |value| value * value);
        for (&row, weight) in rows.iter().zip(weights).filter(|_| design.slots() > design.dense_slots()) {
            for (slot, value) in design.sparse(row) {
                counts[slot] += weight;
                squares[slot] += weight * (value * value);
                sums[slot] += weight * value;
            }
        }
    }

    /// Each term's mean, if they are known.
    pub fn means(&self) -> Vec<f64> {
        self.sums.iter().skip(1).map(|sum| sum / self.rows().max(f64::MIN_POSITIVE)).collect()
    }

    pub fn rows(&self) -> f64 {
        self.counts[0]
    }

    /// Whether a sparse term has too few values to show its scale. An indicator's is known.
    #[inline]
    pub fn is_doubtful(&self, slot: usize, passes: f64) -> bool {
        self.counts[slot] < ENOUGH_VALUES * passes && self.squares[slot] != self.counts[slot]
    }

    /// The mean square of a term where it is not zero. That is a centred term's variance, and 1 for a level however
    /// rare, so that a penalty holds rare ones back most.
    #[inline]
    pub fn variance(&self, slot: usize) -> f64 {
        let (own, (first_sparse, typical)) =
            (if self.squares[slot] > 0.0 { self.squares[slot] / self.counts[slot] } else { 0.0 }, self.pooled);
        if slot >= first_sparse && typical > own && self.is_doubtful(slot, 1.0) { typical } else { own }
    }

    /// The same sums, as a model keeps them.
    pub fn unpooled(self) -> Self {
        Self { pooled: (0, 0.0), ..self }
    }
}
