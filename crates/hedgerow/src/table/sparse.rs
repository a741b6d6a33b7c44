//! Tables from compressed sparse matrices, which are never made dense.

use std::borrow::Cow;
use std::ops::Range;

use super::{Column, Number, Table, check_shape};
use crate::kernel::group::Groups;
use crate::threads::{self, Team, ranges};
use crate::{Error, Result};

/// A matrix in CSR or CSC form. An absent entry is zero.
#[derive(Clone, Copy)]
pub struct Compressed<'a, T> {
    /// Where each row (CSR) or column (CSC) starts among the entries, and last the number of entries.
    pub starts: &'a [u64],
    /// Each entry's column (CSR) or row (CSC), ascending within a row or column.
    pub indices: &'a [u32],
    /// Each entry's value.
    pub values: &'a [T],
}

impl<T> Compressed<'_, T> {
    fn lines(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// The entries of a row (CSR) or column (CSC), once they are known to be in order and below `bound`.
    fn entries(&self, line: usize, bound: usize) -> Result<Range<usize>> {
        let entries = self.starts[line] as usize..self.starts[line + 1] as usize;
        match self.indices.get(entries.clone()).filter(|_| entries.end <= self.values.len()) {
            Some(indices)
                if indices.is_sorted_by(|a, b| a < b) && indices.last().is_none_or(|&last| (last as usize) < bound) =>
            {
                Ok(entries)
            }
            _ => Err(Error::Data(format!("the sparse matrix has unsorted, repeated or stray indices in line {line}"))),
        }
    }
}

/// Some rows of a CSR matrix, column by column.
fn transpose<T: Number + Default>(
    matrix: &Compressed<T>,
    rows: Range<usize>,
    columns: usize,
) -> Result<Groups<(u32, T)>> {
    let rows = rows.map(|row| Ok((row as u32, matrix.entries(row, columns)?))).collect::<Result<Vec<_>>>()?;
    let entries = rows.iter().flat_map(|(row, entries)| {
        let pairs = matrix.indices[entries.clone()].iter().zip(&matrix.values[entries.clone()]);
        pairs.map(|(&column, &value)| (column as usize, (*row, value)))
    });
    Ok(Groups::new(columns, entries))
}

impl<'a> Table<'a> {
    /// A matrix of compressed sparse columns, which is borrowed.
    pub fn from_csc<T: Number>(matrix: Compressed<'a, T>, rows: usize) -> Result<Self> {
        check_shape(rows, matrix.lines())?;
        let column = |column| {
            let entries = matrix.entries(column, rows)?;
            Ok(Column::sparse(rows, Cow::Borrowed(&matrix.indices[entries.clone()]), &matrix.values[entries]))
        };
        Self::unnamed((0..matrix.lines()).map(column).collect::<Result<Vec<_>>>()?)
    }

    /// A matrix of compressed sparse rows. Its entries are copied into columns, on up to `n_jobs` threads.
    pub fn from_csr<T: Number + Default>(matrix: Compressed<T>, columns: usize, n_jobs: Option<usize>) -> Result<Self> {
        let rows = matrix.lines();
        check_shape(rows, columns)?;
        crate::afford(2 * matrix.indices.len() * size_of::<(u32, T)>() + 24 * rows)?;
        // Each thread keeps a counter for every column, so it must have more entries than that to place.
        let worthwhile = matrix.indices.len() / columns.max(1 << 16);
        let team = Team::new(if worthwhile > 1 { threads::count(n_jobs).min(worthwhile) } else { 1 }, None);
        let blocks = ranges(rows, rows.div_ceil(team.size()).max(1));
        let blocks = team.try_map(blocks, |rows, _| transpose(&matrix, rows, columns))?;
        Self::unnamed(team.map(0..columns, |column| {
            let count = blocks.iter().map(|block| block.get(column).len()).sum();
            let mut stored = (Vec::with_capacity(count), Vec::with_capacity(count));
            blocks.iter().for_each(|block| stored.extend(block.get(column).iter().copied()));
            Column::sparse(rows, Cow::Owned(stored.0), stored.1)
        })?)
    }
}
