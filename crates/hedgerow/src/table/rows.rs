//! A selection of a table's rows, so that holding some out copies no column.

use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::peers::{Peers, Share};

/// Some of a table's rows, in order. A *position* counts within the selection, and a *row* within the table.
#[derive(Clone)]
pub struct Rows {
    table_rows: usize,
    listed: Option<Vec<u32>>,
    /// Each row's position, or `u32::MAX`. Only sparse columns ask.
    positions: OnceLock<Vec<u32>>,
    /// Set if other processes have more of the selection. A *number* counts within the whole of it.
    share: Option<Arc<Share>>,
}

impl Rows {
    pub fn all(table_rows: usize) -> Self {
        Self { table_rows, listed: None, positions: OnceLock::new(), share: None }
    }

    pub(super) fn shared(table_rows: usize, share: Option<Arc<Share>>) -> Self {
        Self { share, ..Self::all(table_rows) }
    }

    /// The rows at some ascending positions of this selection, on their own.
    pub fn select(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        let listed: Vec<u32> = positions.into_iter().map(|position| self.row(position) as u32).collect();
        Self { listed: (listed.len() < self.table_rows).then_some(listed), ..Self::all(self.table_rows) }
    }

    /// The same, together with those that the other processes choose.
    pub fn choose(&self, positions: impl Iterator<Item = usize> + Clone) -> Result<Self> {
        let share = self.share().map(|share| share.choose(positions.clone()).map(Arc::new)).transpose()?;
        Ok(Self { share, ..self.select(positions) })
    }

    pub fn share(&self) -> Option<&Share> {
        self.share.as_deref()
    }

    pub fn peers(&self) -> Peers<'_> {
        self.share().map(Share::peers).unwrap_or_default()
    }

    /// How many there are in all processes.
    pub fn total(&self) -> usize {
        self.share().map_or(self.len(), |share| share.total)
    }

    #[inline]
    pub fn number(&self, position: usize) -> usize {
        self.share().map_or(position, |share| share.numbers[position] as usize)
    }

    /// Where a number is, if this process has it.
    pub fn position_of_number(&self, number: usize) -> Option<usize> {
        self.share().map_or(Some(number), |share| share.numbers.binary_search(&(number as u32)).ok())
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
