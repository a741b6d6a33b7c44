//! How large each term is, which is all that standardising needs.

use serde::{Deserialize, Serialize};

use super::Design;
use crate::Result;

use crate::loss::Targets;

/// Weighted sums over rows, slot by slot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// Of the rows whose value is not zero. The intercept's is the weight of all rows.
    pub counts: Vec<f64>,
    /// Of the values' squares.
    pub squares: Vec<f64>,
}

impl Moments {
    pub fn of(design: &Design, targets: &Targets) -> Result<Self> {
        let slots = design.slots();
        let mut counts = design.totals(
            2 * slots,
            targets.team,
            || (),
            |rows, totals, ()| {
                let (counts, squares) = totals.split_at_mut(slots);
                Self::add(design, rows, &targets.weights_at(rows), counts, squares);
            },
        )?;
        Ok(Self { squares: counts.split_off(slots), counts })
    }

    /// Adds some rows to some sums.
    pub fn add(design: &Design, rows: &[u32], weights: &[f64], counts: &mut [f64], squares: &mut [f64]) {
        design.add_up(rows, weights, counts, |value| f64::from(value != 0.0));
        design.add_up(rows, weights, squares, |value| value * value);
    }

    pub fn rows(&self) -> f64 {
        self.counts[0]
    }

    /// The mean square of a term where it is not zero. That is a centred term's variance, and 1 for a level however
    /// rare, so that a penalty holds rare ones back most.
    #[inline]
    pub fn variance(&self, slot: usize) -> f64 {
        if self.squares[slot] > 0.0 { self.squares[slot] / self.counts[slot] } else { 0.0 }
    }

    /// What a slot's squared weight is penalized by, for an L2 penalty of 1. The intercept is free.
    #[inline]
    pub fn penalty(&self, slot: usize) -> f64 {
        if slot == 0 { 0.0 } else { self.variance(slot) }
    }
}
