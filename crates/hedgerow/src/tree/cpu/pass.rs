//! Fills histograms from one pass's worth of a node's rows.

use std::ops::Range;

use crate::features::{Layout, RowMajor, Source};
use crate::kernel::gradients::{Cell, Pair, Scale, quantize, total};
use crate::kernel::histogram::{Bin, LANES, PASS, PassWords, addresses, fill, fill_sparse, gather};

/// Where the rows are read from.
#[derive(Clone)]
pub struct Origin<'a> {
    pub layout: &'a Layout,
    pub row_major: &'a RowMajor,
    pub pairs: &'a [Pair],
    pub scale: Scale,
    pub panel: Range<usize>,
    /// Some or all of the panel's groups.
    pub groups: Range<usize>,
}

/// Compact copies of what some rows add, and to which bins.
#[derive(Default)]
pub struct Pass {
    pairs: Vec<[Pair; PASS]>,
    cells: Vec<Cell>,
    words: Vec<PassWords>,
    /// Where the next pass's rows are in memory.
    ahead: Vec<usize>,
}

impl Pass {
    /// Takes in at most [`PASS`] rows and returns their total. `next` are the rows that will follow.
    pub fn load(&mut self, origin: &Origin, rows: &[u32], next: &[u32]) -> Cell {
        let Origin { layout, row_major, pairs, scale, panel, groups } = origin;
        let (words, blocks) = match layout.groups[groups.start].source {
            Source::Dense { .. } => (&row_major.panel(panel)[groups.start - panel.start..], groups.len()),
            Source::Sparse { .. } => (&[][..], 0),
        };
        let stride = if blocks == 0 { 0 } else { panel.len() };
        if self.cells.is_empty() || self.words.len() < blocks {
            self.pairs.resize(1, [[0.0; 2]; PASS]);
            self.cells.resize(PASS, Cell::default());
            self.words.resize(blocks, [[0; LANES]; _]);
        }
        gather(rows, (pairs, words, stride), &mut self.pairs[0], &mut self.words[..blocks]);
        let fours = &self.pairs[0].as_chunks().0[..rows.len().div_ceil(4)];
        quantize(fours, scale, self.cells.as_chunks_mut().0);

        self.ahead.clear();
        if blocks > 0 {
            addresses(words, stride, next, &mut self.ahead);
            addresses(pairs, 1, next, &mut self.ahead);
        }
        total(&self.cells[..rows.len()])
    }

    /// Adds the loaded rows to one group's histogram.
    pub fn fill(&self, origin: &Origin, group: usize, rows: &[u32], histogram: &mut [Bin]) {
        let cells = &self.cells[..rows.len()];
        match &origin.layout.groups[group].source {
            Source::Dense { lanes, .. } => {
                let (at, count) = (group - origin.groups.start, origin.groups.len());
                let ahead = &self.ahead[self.ahead.len() * at / count..self.ahead.len() * (at + 1) / count];
                fill(&mut histogram.as_chunks_mut().0[0], lanes.len(), &self.words[at], cells, ahead);
            }
            Source::Sparse { .. } => {
                fill_sparse(bytemuck::cast_slice_mut(histogram), &origin.row_major.entries(group, rows), cells);
            }
        }
    }
}
