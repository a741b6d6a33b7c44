//! A node's sums by bin and channel, for a few features at a time.

use fearless_simd::i64x2;
use fearless_simd::prelude::*;

use super::samples::Sample;
use crate::features::{Bins, Matrix, Thin};
use crate::kernel::gradients::Cell;
use crate::kernel::histogram::{LANES, add, unrolled};
use crate::kernel::rows::list_marked;
use crate::kernel::vectorized;

/// Cells between one feature's and the next's, which keep the same bin of each out of the same cache set.
const PADDING: usize = 4;

/// In a node with fewer rows, noting which bins they fall in costs less than looking at every bin.
pub const FEW_ROWS: usize = 512;

/// The samples whose bins are fetched at a time.
pub const RUN: usize = 64;

/// Looking a row up among a feature's entries costs about as much as stepping over this many.
const STEPS_A_SEARCH: usize = 12;

/// Where a node has its channels and rows.
#[derive(Clone, Copy)]
pub struct NodeMap<'a> {
    pub channels: usize,
    /// For each of the tree's channels that the node has, its position among them.
    pub positions: &'a [u32],
    /// If there are thin features: for each of the node's rows, its place among the node's samples. Others have any.
    pub places: &'a [u32],
}

/// One feature's part of a histogram.
pub struct Lane<'a> {
    /// Bin after bin, and channel after channel within each.
    pub cells: &'a mut [Cell],
    pub channels: usize,
    marks: &'a mut [u8; 256],
}

/// All zeros between nodes.
pub struct Histogram {
    cells: Vec<Cell>,
    /// For each lane, 1 for the bins that may have rows.
    marks: [[u8; 256]; LANES],
    /// A bit for each lane that has any.
    filled: u8,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { cells: Vec::new(), marks: [[0; 256]; LANES], filled: 0 }
    }
}

const fn stride(channels: usize) -> usize {
    256 * channels + PADDING
}

impl Histogram {
    /// How many features to fill at a time.
    pub fn lanes(channels: usize) -> usize {
        (256 / channels).clamp(1, LANES)
    }

    /// Says which lanes have rows, a bit each, and leaves it to the caller to drain them.
    pub fn take_filled(&mut self) -> u8 {
        std::mem::take(&mut self.filled)
    }

    pub fn lane(&mut self, lane: usize, channels: usize) -> Lane<'_> {
        Lane {
            cells: &mut self.cells[lane * stride(channels)..][..256 * channels],
            channels,
            marks: &mut self.marks[lane],
        }
    }

    /// Adds samples to a lane for each feature. The dense features must come first. With thin ones, the samples
    /// must be all the node's; a thin one's default bin is left out.
    pub fn fill(
        &mut self,
        matrix: &Matrix,
        features: impl ExactSizeIterator<Item = usize>,
        samples: &[Sample],
        map: NodeMap,
    ) {
        self.cells.resize(self.cells.len().max(features.len() * stride(map.channels)), Cell::default());
        let (mut offsets, mut dense, mut filled) = ([0; LANES], 0, 0);
        for (lane, feature) in features.enumerate() {
            match matrix.bins(feature) {
                Bins::Dense(offset) => (offsets[lane], dense, filled) = (offset, lane + 1, filled | 1 << lane),
                Bins::Thin(thin) => {
                    filled |= u8::from(self.lane(lane, map.channels).fill_thin(thin, samples, map)) << lane;
                }
            }
        }
        fn fill<const USED: usize>(histogram: &mut Histogram, rows: Rows, map: NodeMap) {
            vectorized!(simd => match (map.channels, rows.samples.len() < FEW_ROWS) {
                (1, false) => histogram.fill_dense::<_, USED, true, false>(simd, rows, map),
                (1, true) => histogram.fill_dense::<_, USED, true, true>(simd, rows, map),
                _ => histogram.fill_dense::<_, USED, false, true>(simd, rows, map),
            })
        }
        self.filled |= filled;
        if dense > 0 {
            unrolled!(dense, fill)(self, Rows { matrix, offsets: &offsets, samples }, map);
        }
    }

    #[inline(always)]
    fn fill_dense<S: Simd, const USED: usize, const ONE_CHANNEL: bool, const MARK: bool>(
        &mut self,
        simd: S,
        rows: Rows,
        map: NodeMap,
    ) {
        let ((bytes, width), offsets) = (rows.matrix.dense(), *rows.offsets);
        let count = if ONE_CHANNEL { 1 } else { map.channels };
        let cells = &mut self.cells[..USED * stride(count)];
        assert!(offsets[..USED].iter().all(|&offset| offset < width));
        // The bins are fetched in a loop of their own, so that their cache misses overlap: a processor may hold a load back
        // until it knows where the stores before it go.
        let mut words = [[0; LANES]; RUN];
        let side_by_side = (0..USED).all(|lane| offsets[lane] == offsets[0] + lane);
        for samples in rows.samples.chunks(RUN) {
            for (word, sample) in words.iter_mut().zip(samples) {
                let first = sample.row as usize * width;
                if side_by_side {
                    word.copy_from_slice(&bytes[first + offsets[0]..][..LANES]);
                } else {
                    let bins = &bytes[first..][..width];
                    (0..USED).for_each(|lane| word[lane] = bins[offsets[lane]]);
                }
            }
            for (&word, sample) in words.iter().zip(samples) {
                let (word, cell) = (u64::from_le_bytes(word), i64x2::load_array_ref(simd, &sample.cell));
                let channel = if ONE_CHANNEL { 0 } else { map.positions[sample.channel as usize] as usize };
                for lane in 0..USED {
                    let bin = usize::from((word >> (8 * lane)) as u8);
                    add(&mut cells[lane * stride(count) + bin * count + channel], cell);
                    if MARK {
                        self.marks[lane][bin] = 1;
                    }
                }
            }
        }
        if !MARK {
            for lane in 0..USED {
                self.marks[lane] = std::array::from_fn(|bin| u8::from(cells[lane * stride(1) + bin].mass != 0));
            }
        }
    }

    /// Adds another's sums to these.
    pub fn merge(&mut self, other: &Self) {
        self.filled |= other.filled;
        self.cells.resize(self.cells.len().max(other.cells.len()), Cell::default());
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, &other)| *cell += other);
        self.marks
            .as_flattened_mut()
            .iter_mut()
            .zip(other.marks.as_flattened())
            .for_each(|(mark, other)| *mark |= other);
    }
}

/// Some rows, and where in each the lanes' bins are.
#[derive(Clone, Copy)]
struct Rows<'a> {
    matrix: &'a Matrix,
    offsets: &'a [usize; LANES],
    samples: &'a [Sample],
}

impl Lane<'_> {
    #[inline(always)]
    pub fn bin(&self, bin: u8) -> &[Cell] {
        &self.cells[usize::from(bin) * self.channels..][..self.channels]
    }

    /// Adds the samples that have an entry in a thin feature, and says whether there were any.
    fn fill_thin(&mut self, thin: &Thin, samples: &[Sample], map: NodeMap) -> bool {
        let mut any = false;
        let mut add = |sample: &Sample, bin: u8| {
            self.cells[usize::from(bin) * self.channels + map.positions[sample.channel as usize] as usize] +=
                sample.cell();
            (self.marks[usize::from(bin)], any) = (1, true);
        };
        if thin.len() > STEPS_A_SEARCH * samples.len() {
            thin.join(samples, |sample| sample.row, |at, bin| add(&samples[at], bin));
        } else {
            for (row, bin) in thin.all_entries() {
                let sample = samples.get(map.places[row as usize] as usize);
                sample.filter(|sample| sample.row == row).into_iter().for_each(|sample| add(sample, bin));
            }
        }
        any
    }

    /// Gives a bin that was left out whatever the others lack of each channel's total.
    pub fn complete(&mut self, bin: u8, totals: impl Iterator<Item = Cell>) {
        let mut room = [0; _];
        let others = list_marked(self.marks, &mut room);
        for (channel, total) in totals.enumerate() {
            let rest = total - others.iter().map(|&other| self.bin(other)[channel]).sum();
            self.cells[usize::from(bin) * self.channels + channel] = rest;
            self.marks[usize::from(bin)] |= u8::from(rest.mass != 0);
        }
    }

    /// Lends out the bins that have rows, in ascending order, and then zeroes them.
    #[inline(always)]
    pub fn drain(self, visit: impl FnOnce(&Self, &mut [u8])) {
        let mut room = [0; _];
        let bins = list_marked(self.marks, &mut room);
        visit(&self, bins);
        *self.marks = [0; 256];
        match self.channels {
            1 => bins.iter().for_each(|&bin| self.cells[usize::from(bin)] = Cell::default()),
            count => bins.iter().for_each(|&bin| self.cells[usize::from(bin) * count..][..count].fill(Cell::default())),
        }
    }
}
