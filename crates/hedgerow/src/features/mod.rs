//! From a table to bins. A *feature* gives each row one byte, its bin, worked out from one column.

mod columns;
mod cuts;
mod encoder;
mod layout;
mod matrix;
mod plan;
mod row_major;

pub use columns::{Columns, Thin};
pub use encoder::{Codebook, Encoder};
pub use layout::{Block, Group, Layout, Source};
pub use matrix::{Bins, Matrix};
pub use plan::{fewest_level_rows, plan};
pub use row_major::RowMajor;
use serde::{Deserialize, Serialize};

use crate::table::Level;

/// The most bins of a feature, besides bin 0.
pub const MAX_BINS: usize = 255;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binning {
    /// Ascending cuts. A missing value is in bin 0, and any other in bin 1 plus the number of cuts below it.
    Cuts(Vec<f64>),
    /// Level `i` is in bin `i + 1`, and all others in bin 0. A column of many levels has several such features.
    Levels(Vec<Level>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The column's position in the schema. A plan lists features in the order of their columns.
    pub column: usize,
    pub binning: Binning,
}

impl Feature {
    /// The number of bins, bin 0 included.
    pub fn bins(&self) -> usize {
        match &self.binning {
            Binning::Cuts(cuts) => cuts.len() + 2,
            Binning::Levels(levels) => levels.len() + 1,
        }
    }

    pub fn is_categorical(&self) -> bool {
        matches!(self.binning, Binning::Levels(_))
    }
}
