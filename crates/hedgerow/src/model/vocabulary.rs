//! How much of a table's categories a model knows.

use super::Model;
use crate::Result;
use crate::kernel::TILE;
use crate::table::{LevelIndex, Reader, Rows, Table};
use crate::threads::ranges;

/// The levels that a model has learned. It treats all others alike.
pub struct Vocabulary<'a> {
    model: &'a Model,
    /// The columns that it has any for.
    indexes: Vec<(usize, LevelIndex)>,
}

impl Model {
    /// The levels that it has learned, to look for others with.
    pub fn vocabulary(&self) -> Vocabulary<'_> {
        // Other libraries' files list only the levels that some split names.
        let is_ours = |column: usize| self.schema().fields()[column].convention.codes.is_none();
        let columns =
            self.levels().into_iter().enumerate().filter(|(column, levels)| !levels.is_empty() && is_ours(*column));
        let index =
            |levels: Vec<Option<&str>>| LevelIndex::new(levels.into_iter().filter(Option::is_some).chain([None]));
        Vocabulary { model: self, indexes: columns.map(|(column, levels)| (column, index(levels))).collect() }
    }
}

impl Vocabulary<'_> {
    /// For each column of the model's that it has levels for: its position, and the rows of a table that have another.
    /// A missing value is not counted.
    pub fn count_unknown(&self, table: &Table) -> Result<Vec<(usize, usize)>> {
        let (positions, rows) = (self.model.schema().locate(table)?, Rows::all(table.rows()));
        let count = |(column, index): &(usize, LevelIndex)| {
            let position = positions[*column];
            let reader =
                Reader::levels(&table.columns()[position], index).map_err(|problem| table.fault(position, problem))?;
            let in_tile = |tile: std::ops::Range<usize>| {
                let levels = &mut [0.0; TILE][..tile.len()];
                reader.read(&rows, tile.start, levels);
                levels.iter().filter(|level| level.is_nan()).count()
            };
            Ok((*column, ranges(rows.len(), TILE).map(in_tile).sum()))
        };
        self.indexes.iter().map(count).collect()
    }
}
