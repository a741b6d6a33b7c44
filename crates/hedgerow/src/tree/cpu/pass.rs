//! Fills groups' histograms from one pass's worth of a node's rows.

use std::ops::Range;

use crate::features::{Layout, RowMajor, Source};
use crate::kernel::gradients::{Cell, Pair, Scale};
use crate::kernel::histogram::{Ahead, Bin, Copies, PASS, Panel, Word, fill_first, fill_later};
use crate::kernel::sparse;

/// Where the rows are read from.
pub struct Origin<'a> {
    pub layout: &'a Layout,
    pub row_major: &'a RowMajor,
    /// The panel's, from the row that the listed ones count from.
    pub words: &'a [Word],
    pub pairs: &'a [Pair],
    pub scale: Scale,
    pub panel: Range<usize>,
    /// Some or all of the panel's groups.
    pub groups: Range<usize>,
}

/// The copies of a pass's rows that the first group leaves for the others.
#[derive(Default)]
pub struct Pass {
    copies: Option<Copies>,
    total: Cell,
}

impl Pass {
    /// Adds any number of rows to the histograms of the origin's groups, which lie `size` bins apart, and returns their total.
    pub fn fill_all(
        &mut self,
        origin: &Origin,
        (rows, next): (&[u32], &[u32]),
        histograms: &mut [Bin],
        size: usize,
    ) -> Cell {
        let (mut total, mut passes) = (Cell::default(), rows.chunks(PASS).peekable());
        while let Some(rows) = passes.next() {
            let (rows, mut pass_total) = ((rows, passes.peek().copied().unwrap_or(next)), Cell::default());
            for (group, histogram) in origin.groups.clone().zip(histograms.chunks_mut(size)) {
                pass_total = self.fill(origin, group, rows, histogram);
            }
            total += pass_total;
        }
        total
    }

    /// Adds one pass's rows to a group's histogram, and returns their total. The origin's groups must be
    /// filled in order, from the same rows. `next` are the rows of the pass that will follow.
    pub fn fill(
        &mut self,
        origin: &Origin,
        group: usize,
        (rows, next): (&[u32], &[u32]),
        histogram: &mut [Bin],
    ) -> Cell {
        let Origin { layout, row_major, words, pairs, scale, ref panel, ref groups } = *origin;
        let Source::Dense { lanes, .. } = &layout.groups[group].source else {
            let fill =
                |(entries, rows)| sparse::fill(bytemuck::cast_slice_mut(histogram), entries, rows, pairs, &scale);
            return row_major.entries(group, rows).map(fill).sum();
        };
        let panel = Panel { words: &words[groups.start - panel.start..], stride: panel.len(), pairs, scale };
        let (block, later) = (&mut histogram.as_chunks_mut().0[0], groups.len() - 1);
        let copies = self.copies.get_or_insert_default();
        match group - groups.start {
            0 => self.total = fill_first(block, lanes.len(), later, &panel, rows, copies),
            at => {
                let ahead = match at {
                    1 => Ahead::new(next, panel.words, panel.stride),
                    2 => Ahead::new(next, pairs, 1),
                    // A row of an odd length may end in another cache line.
                    3 if !panel.stride.is_power_of_two() => Ahead::new(next, &panel.words[later..], panel.stride),
                    _ => Ahead::default(),
                };
                fill_later(block, lanes.len(), at - 1, copies, ahead);
            }
        }
        self.total
    }
}
