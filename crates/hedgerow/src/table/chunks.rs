//! Values that lie in several places.

use std::ops::Range;

use smallvec::SmallVec;

use super::Values;
use crate::kernel::TILE;

/// Runs of values that are read as if they lay end to end.
pub struct Chunks<V> {
    chunks: Vec<V>,
    /// The row after each one's last.
    ends: Vec<usize>,
}

impl<V> Default for Chunks<V> {
    fn default() -> Self {
        Self { chunks: Vec::new(), ends: Vec::new() }
    }
}

impl<V: Values> FromIterator<V> for Chunks<V> {
    fn from_iter<I: IntoIterator<Item = V>>(chunks: I) -> Self {
        let mut all = Self::default();
        chunks.into_iter().for_each(|chunk| all.push(chunk));
        all
    }
}

impl<V: Values> Chunks<V> {
    pub(super) fn push(&mut self, chunk: V) {
        if chunk.rows() > 0 {
            self.ends.push(self.rows() + chunk.rows());
            self.chunks.push(chunk);
        }
    }

    /// The chunk that has a row, and that chunk's rows.
    fn find(&self, row: usize) -> (&V, Range<usize>) {
        let at = self.ends.partition_point(|&end| end <= row);
        (&self.chunks[at], self.ends[at] - self.chunks[at].rows()..self.ends[at])
    }
}

impl<V: Values> Values for Chunks<V> {
    fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn get(&self, row: usize) -> f64 {
        let (chunk, rows) = self.find(row);
        chunk.get(row - rows.start)
    }

    fn read(&self, mut row: usize, mut out: &mut [f64]) {
        while !out.is_empty() {
            let (chunk, rows) = self.find(row);
            let own = out.split_off_mut(..out.len().min(rows.end - row)).unwrap_or_default();
            chunk.read(row - rows.start, own);
            row += own.len();
        }
    }

    fn take(&self, mut listed: &[u32], mut out: &mut [f64]) {
        while let Some(&first) = listed.first() {
            let (chunk, rows) = self.find(first as usize);
            let own = listed.split_off(..listed.partition_point(|&row| (row as usize) < rows.end)).unwrap_or_default();
            let mut own = SmallVec::<[u32; TILE]>::from_slice(own);
            own.iter_mut().for_each(|row| *row -= rows.start as u32);
            chunk.take(&own, out.split_off_mut(..own.len()).unwrap_or_default());
        }
    }

    fn is_on_disk(&self) -> bool {
        self.chunks.first().is_some_and(Values::is_on_disk)
    }
}
