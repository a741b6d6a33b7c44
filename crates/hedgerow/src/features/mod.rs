//! From a table to bins. A *feature* gives each row one byte, its bin, worked out from one column or, if it is
//! *derived*, from a formula of one or two.

mod calculator;
mod codebook;
mod columns;
mod cuts;
mod encoder;
mod formula;
mod layout;
mod matrix;
mod plan;
mod profile;
mod row_major;

pub use codebook::Codebook;
pub use columns::{Columns, Shard, Thin};
pub use encoder::Encoder;
pub use formula::{DatePart, Formula, Means};
pub use layout::{Block, Group, Layout, Source};
pub use matrix::{Bins, Matrix};
pub use plan::{common_levels, cut_derived, fewest_level_rows, most_features, plan};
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
    /// The levels of group `i` are in bin `i + 1`, and all others in bin 0. Other libraries' splits need these, since
    /// one split may list any number of a column's levels.
    Groups(Vec<Vec<Level>>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The column's position in the schema. A plan lists features in the order of their columns.
    pub column: usize,
    /// What is binned, if not the column itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formula: Option<Formula>,
    pub binning: Binning,
}

impl Feature {
    pub fn plain(column: usize, binning: Binning) -> Self {
        Self { column, formula: None, binning }
    }

    /// A derived feature that has no cuts yet.
    pub fn derived(column: usize, formula: Formula) -> Self {
        Self { column, formula: Some(formula), binning: Binning::Cuts(Vec::new()) }
    }

    /// The second column that it reads, if any.
    pub fn other(&self) -> Option<usize> {
        self.formula.as_ref()?.other()
    }

    /// The one or two columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        [self.column].into_iter().chain(self.other())
    }

    /// The number of bins, bin 0 included.
    pub fn bins(&self) -> usize {
        match &self.binning {
            Binning::Cuts(cuts) => cuts.len() + 2,
            Binning::Levels(levels) => levels.len() + 1,
            Binning::Groups(groups) => groups.len() + 1,
        }
    }

    pub fn is_categorical(&self) -> bool {
        !matches!(self.binning, Binning::Cuts(_))
    }

    /// The levels that it lists, each with its bin.
    pub fn levels(&self) -> impl Iterator<Item = (Option<&str>, u8)> + Clone {
        let (singles, groups): (&[Level], &[Vec<Level>]) = match &self.binning {
            Binning::Cuts(_) => (&[], &[]),
            Binning::Levels(levels) => (levels, &[]),
            Binning::Groups(groups) => (&[], groups),
        };
        let groups = singles.iter().map(std::slice::from_ref).chain(groups.iter().map(Vec::as_slice));
        groups.zip(1..=u8::MAX).flat_map(|(group, bin)| group.iter().map(move |level| (level.as_deref(), bin)))
    }
}
