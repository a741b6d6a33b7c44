//! Works out a formula, for a tile of rows and for one row alike.

use std::sync::Arc;

use foldhash::HashMap;

use super::Formula;
use crate::table::{Level, LevelIndex};

/// Level indexes, which the statistics of one column share.
#[derive(Default)]
pub(super) struct Indexes(HashMap<Arc<[Level]>, Arc<LevelIndex>>);

pub(super) struct Calculator {
    pub formula: Formula,
    /// For x and y, if they are read as categories.
    pub indexes: [Option<Arc<LevelIndex>>; 2],
    /// A statistic's values, by key.
    values: HashMap<u32, f32>,
}

impl Calculator {
    pub fn new(formula: &Formula, Indexes(shared): &mut Indexes) -> Self {
        let mut index = |levels: &Arc<[Level]>| {
            let index = || LevelIndex::new(levels.iter().map(Option::as_deref)).into();
            Some(shared.entry(levels.clone()).or_insert_with(index).clone())
        };
        let (indexes, values) = match formula {
            Formula::Statistic { means, .. } => (
                means.levels.each_ref().map(index),
                means.keys.iter().copied().zip(means.values.iter().copied()).collect(),
            ),
            // Its column is a category, although it needs none of the levels.
            Formula::Given(_) => ([index(&Arc::default()), None], HashMap::default()),
            _ => Default::default(),
        };
        Self { formula: formula.clone(), indexes, values }
    }

    /// Replaces each x with the formula's value. `row_of` gives the table's row for a position among them.
    #[inline]
    pub fn apply(&self, xs: &mut [f64], ys: &[f64], row_of: impl Fn(usize) -> usize) {
        let pairs = xs.iter_mut().zip(ys);
        match &self.formula {
            Formula::Sum { factor, .. } => pairs.for_each(|(x, y)| *x += factor * y),
            Formula::Product { .. } => pairs.for_each(|(x, y)| *x *= y),
            Formula::Ratio { .. } => pairs.for_each(|(x, y)| *x /= y + 0.0),
            Formula::Calendar(part) => pairs.for_each(|(x, _)| *x = part.of(*x)),
            Formula::Until(limit) => pairs.for_each(|(x, _)| *x = if *x > *limit { f64::NAN } else { *x }),
            Formula::Statistic { means, .. } => {
                pairs.for_each(|(x, &y)| *x = self.values.get(&means.key(*x, y)).map_or(0.0, |&value| value.into()));
            }
            Formula::Given(values) => pairs.enumerate().for_each(|(at, (x, _))| *x = values[row_of(at)].into()),
        }
    }
}
