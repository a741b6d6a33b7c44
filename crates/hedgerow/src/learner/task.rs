//! Regression or classification, and which of them a target calls for.

use crate::kernel::TILE;
use crate::table::{Column, Kind, Rows};
use crate::threads::ranges;

/// What a model predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// A number.
    Regression,
    /// One of two or more classes.
    Classification,
}

/// A target with more whole numbers than this is a quantity, and not a set of labels.
const FEW_VALUES: usize = 30;

impl Task {
    /// The task that a target plainly calls for. `None` if it has one whole number, or three to thirty, which
    /// could as well be labels as amounts.
    pub fn infer(target: &Column) -> Option<Self> {
        if matches!(target.kind(), Kind::Category | Kind::Boolean) {
            return Some(Self::Classification);
        }
        let (rows, mut values, mut seen) = (Rows::all(target.len()), [0.0; TILE], Vec::new());
        for tile in ranges(rows.len(), TILE) {
            target.read(&rows, tile.start, &mut values[..tile.len()]);
            for value in values[..tile.len()].iter().filter(|value| !value.is_nan()) {
                if !seen.contains(value) {
                    seen.push(*value);
                }
                if value.fract() != 0.0 || seen.len() > FEW_VALUES {
                    return Some(Self::Regression);
                }
            }
        }
        match seen.len() {
            0 => Some(Self::Regression),
            2 => Some(Self::Classification),
            _ => None,
        }
    }
}
