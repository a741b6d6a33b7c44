//! A selection of a table's rows, so that holding some out copies no column.

use std::sync::OnceLock;

/// Some of a table's rows, in order. A *position* counts within the selection, and a *row* within the table.
#[derive(Clone)]
pub struct Rows {
    table_rows: usize,
    listed: Option<Vec<u32>>,
    /// Each row's position, or `u32::MAX`. Only sparse columns ask.
    positions: OnceLock<Vec<u32>>,
}

impl Rows {
    pub fn all(table_rows: usize) -> Self {
        Self { table_rows, listed: None, positions: OnceLock::new() }
    }

    /// The rows at some ascending positions of this selection.
    pub fn select(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        let listed: Vec<u32> = positions.into_iter().map(|position| self.row(position) as u32).collect();
        Self { listed: (listed.len() < self.table_rows).then_some(listed), ..Self::all(self.table_rows) }
    }

    pub fn len(&self) -> usize {
        self.listed.as_ref().map_or(self.table_rows, Vec::len)
    }

    /// The rows, unless all are selected.
    pub fn listed(&self) -> Option<&[u32]> {
        self.listed.as_deref()
    }

    #[inline]
    pub fn row(&self, position: usize) -> usize {
        self.listed.as_ref().map_or(position, |listed| listed[position] as usize)
    }

    #[inline]
    pub fn position(&self, row: usize) -> Option<usize> {
        let Some(listed) = &self.listed else { return Some(row) };
        let positions = self.positions.get_or_init(|| {
            let mut positions = vec![u32::MAX; self.table_rows];
            listed.iter().zip(0..).for_each(|(&row, position)| positions[row as usize] = position);
            positions
        });
        (positions[row] != u32::MAX).then(|| positions[row] as usize)
    }
}
