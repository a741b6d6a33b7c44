//! Regression, classification or ranking, and which of them a target calls for.

use super::Classes;
use crate::kernel::TILE;
use crate::loss::Shape;
use crate::table::{Column, Kind, Rows};
use crate::threads::ranges;

/// What a model predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// One or more numbers, quantiles, or a time that may be censored.
    Regression,
    /// One of two or more classes or, given several targets, any of several labels.
    Classification,
    /// The order of the rows within each query.
    Ranking,
}

/// A target with more whole numbers than this is a quantity, and not a set of labels.
const FEW_VALUES: usize = 30;

impl Task {
    pub(crate) fn shape(self, classes: Option<&Classes>, targets: usize) -> Shape {
        match (self, classes) {
            (Self::Regression, _) => Shape::Numbers(targets),
            (Self::Classification, Some(classes)) => Shape::Classes(classes.len()),
            (Self::Classification, None) => Shape::Labels(targets),
            (Self::Ranking, _) => Shape::Queries,
        }
    }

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
