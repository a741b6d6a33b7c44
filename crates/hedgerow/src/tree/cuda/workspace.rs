//! The card's memory for growing trees, which goes from one to the next, and the kernels that fill and search histograms.

use super::CardColumns;
use crate::Result;
use crate::features::Feature;
use crate::kernel::TILE;
use crate::kernel::cuda::interface::{
    Choose, Clear, Fill, Filling, Found, Gradients, Parting, Search, Span, Subject, Transpose,
};
use crate::kernel::cuda::{Memory, Pointer, Queue};
use crate::kernel::gradients::Cell;
use crate::tree::criterion::Criterion;
use crate::tree::kept::Kept;
use crate::tree::{Grower, categories};

/// Histograms take at most one part in so many of the memory that is free.
const MEMORY_PARTS: usize = 16;

/// What it costs a block to start on a node and hand its sums in, in rows.
const NODE_COST: u64 = 1024;

/// A block is not worth starting for less work than this.
const LEAST_SHARE: u64 = 2 * NODE_COST;

pub struct Workspace {
    pub queue: Queue,
    pub kept: Kept<Pointer<Cell>>,
    /// Lists of rows. A node's children take its place in the other list.
    pub lists: [Memory<u32>; 2],
    pub partings: Memory<Parting>,
    pub total: Memory<Cell>,
    panels: Memory<u8>,
    /// The features in a panel.
    lanes: usize,
    features: usize,
    stride: usize,
    /// The cells in a node's histogram.
    cells: usize,
    histograms: Memory<Cell>,
    spans: Memory<Span>,
    fillings: Memory<Filling>,
    subjects: Memory<Subject>,
    allowed: Memory<u8>,
    found: Memory<Found>,
    chosen: Memory<Found>,
}

/// The shared memory that a panel's histogram takes.
fn shared_bytes(lanes: usize) -> usize {
    256 * lanes * size_of::<Cell>()
}

impl Workspace {
    pub fn new(plan: &[Feature], columns: &CardColumns) -> Result<Self> {
        let (queue, stride, features) = (&columns.queue, columns.stride(), plan.len());
        let lanes = if features > 16 && shared_bytes(32) <= queue.card.shared_bytes { 32 } else { 16 };
        let mut panels = queue.memory();
        let transpose = Transpose {
            columns: columns.of(0),
            panels: panels.room(stride * features.next_multiple_of(lanes))?,
            stride: stride as u64,
            features: features as u32,
            lanes: lanes as u32,
        };
        queue.launch(stride / TILE * features.div_ceil(lanes), transpose)?;
        Ok(Self {
            queue: queue.clone(),
            kept: Kept::new(0, Vec::new()),
            lists: [queue.zeros(columns.rows)?, queue.zeros(columns.rows)?],
            partings: queue.memory(),
            total: queue.memory(),
            panels,
            lanes,
            features,
            stride,
            cells: 0,
            histograms: queue.memory(),
            spans: queue.memory(),
            fillings: queue.memory(),
            subjects: queue.memory(),
            allowed: queue.memory(),
            found: queue.memory(),
            chosen: queue.memory(),
        })
    }

    /// Makes room for a grower's histograms, the first time that it is called.
    pub fn prepare(&mut self, grower: &Grower) -> Result<()> {
        if self.kept.capacity > 0 {
            return Ok(());
        }
        let span = |feature: &Feature| {
            let first_cell = self.cells as u32;
            self.cells += feature.bins().next_multiple_of(2);
            let (bins, is_categorical) = (feature.bins() as u16, feature.is_categorical().into());
            Span { direction: grower.constraints.direction(feature.column), first_cell, bins, is_categorical }
        };
        let spans: Vec<_> = grower.plan.iter().map(span).collect();
        self.spans.write(&spans)?;

        let by_depth = 2usize.saturating_pow(grower.max_depth as u32);
        let leaves = grower.max_leaves.min(by_depth).min(self.stride / grower.min_rows as usize);
        let bytes_a_node = self.cells * size_of::<Cell>() + (self.features + 1) * size_of::<Found>();
        // A batch may need as many histograms again as are kept.
        let capacity = (2 * leaves).min(self.queue.card.free_bytes()? / MEMORY_PARTS / bytes_a_node / 2).max(2);
        let first = self.histograms.room(2 * capacity * self.cells)?;
        self.kept = Kept::new(capacity, (0..2 * capacity).rev().map(|slot| first.skip(slot * self.cells)).collect());
        Ok(())
    }

    /// Fills histograms from lists of rows. It settles where each one's work starts.
    pub fn fill(&mut self, mut fillings: Vec<Filling>, gradients: Gradients) -> Result<()> {
        let mut length = 0;
        for filling in &mut fillings {
            (filling.start, length) = (length, length + filling.count + NODE_COST);
        }
        let (count, fillings) = (fillings.len(), self.fillings.write(&fillings)?);
        self.queue.launch(count * self.cells.div_ceil(TILE), Clear { fillings, cells: self.cells as u32 })?;

        let work = length * self.features.div_ceil(self.lanes) as u64;
        let share = work.div_ceil(self.queue.card.multiprocessors as u64).max(LEAST_SHARE);
        let kernel = Fill {
            gradients,
            fillings,
            spans: self.spans.pointer(),
            panels: self.panels.pointer(),
            stride: self.stride as u64,
            length,
            share,
            count: count as u32,
            features: self.features as u32,
            lanes: self.lanes as u32,
        };
        self.queue.launch_with(work.div_ceil(share) as usize, shared_bytes(self.lanes), kernel)
    }

    /// Each node's best split, by the features that are `allowed` it.
    pub fn search(&mut self, criterion: &Criterion, subjects: &[Subject], allowed: &[u8]) -> Result<Vec<Found>> {
        let (terms, features) = (criterion.terms(Cell::default(), None), self.features as u32);
        let found = self.found.room(allowed.len())?;
        let search = Search {
            subjects: self.subjects.write(subjects)?,
            spans: self.spans.pointer(),
            allowed: self.allowed.write(allowed)?,
            found,
            l1: terms.l1,
            l2: terms.l2,
            noise: criterion.noise,
            least_share_kept: categories::LEAST_SHARE_KEPT,
            features,
            count_bits: terms.count_bits,
            min_rows: terms.min_rows,
            fewest_level_rows: categories::fewest_rows(criterion),
        };
        self.queue.launch(allowed.len(), search)?;
        self.queue.launch(subjects.len(), Choose { found, chosen: self.chosen.room(subjects.len())?, features })?;
        self.chosen.read(subjects.len())
    }
}
