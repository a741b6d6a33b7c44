//! Turns a table's values into a plan's bins, for training and for prediction alike.

use std::ops::Range;

use super::codebook::{Entry, Lookup, homes_of};
use crate::kernel::TILE;
use crate::kernel::search::CutTable;
use crate::table::{Reader, Rows};

/// The values that are read from a disk at a time.
const DISK_RUN: usize = 1 << 13;

type Run = smallvec::SmallVec<[f64; TILE]>;

/// One column of a table, bound to the features that are made from it. A derived feature may read another too.
pub struct Encoder<'a> {
    pub(super) entry: &'a Entry,
    pub(super) reader: Reader<'a>,
    pub(super) other: Option<Reader<'a>>,
}

impl Encoder<'_> {
    pub fn features(&self) -> Range<usize> {
        self.entry.features.clone()
    }

    /// The cuts, if the column is sparse, so that only its stored values need looking at.
    fn sparse_cuts(&self) -> Option<&CutTable> {
        match &self.entry.lookup {
            Lookup::Cuts(cuts) if self.is_sparse() && self.entry.calculator.is_none() => Some(cuts),
            _ => None,
        }
    }

    /// Finding a row in a sparse column costs a search, so those are best encoded many rows at a time.
    pub fn is_sparse(&self) -> bool {
        self.reader.column.stored().is_some()
    }

    /// The same goes for a column that is read from a disk.
    pub fn likes_long_runs(&self) -> bool {
        self.is_sparse() || self.reader.column.is_on_disk()
    }

    /// The bin of an absent entry, if the column is thin: sparse, with hardly any stored values.
    pub fn thin_default(&self) -> Option<u8> {
        let is_thin = self.reader.column.stored()? * 32 < self.reader.column.len();
        self.sparse_cuts().filter(|_| is_thin).map(|cuts| cuts.bin_of(self.reader.absent()))
    }

    /// Visits the position and bin of each stored value of a sparse column.
    pub fn for_each_stored(&self, rows: &Rows, positions: Range<usize>, mut visit: impl FnMut(usize, u8)) {
        if let Some(cuts) = self.sparse_cuts() {
            self.reader.for_each_stored(rows, positions, |position, value| visit(position, cuts.bin_of(value)));
        }
    }

    /// Reads what is binned, for positions from `first` on.
    #[inline]
    pub fn read(&self, rows: &Rows, first: usize, values: &mut [f64]) {
        self.reader.read(rows, first, values);
        if let Some(calculator) = &self.entry.calculator {
            let others = &mut Run::from_elem(0.0, values.len());
            self.other.iter().for_each(|other| other.read(rows, first, others));
            calculator.apply(values, others, |at| rows.row(first + at));
        }
    }

    /// Writes the bins of all columns' features, as [`encode`](Self::encode) does for one's.
    pub fn encode_all(encoders: &[Self], rows: &Rows, positions: Range<usize>, bins: &mut [u8], stride: usize) {
        for encoder in encoders {
            encoder.encode(rows, positions.clone(), &mut bins[encoder.features().start * stride..], stride);
        }
    }

    /// Writes the bins of some positions: each feature's start `stride` bytes after the one before.
    pub fn encode(&self, rows: &Rows, positions: Range<usize>, bins: &mut [u8], stride: usize) {
        if let Some(cuts) = self.sparse_cuts() {
            bins[..positions.len()].fill(cuts.bin_of(self.reader.absent()));
            return self
                .for_each_stored(rows, positions.clone(), |position, bin| bins[position - positions.start] = bin);
        }
        let run = if self.reader.column.is_on_disk() { DISK_RUN } else { TILE };
        let mut values = Run::from_elem(0.0, run.min(positions.len()));
        for tile in crate::threads::ranges(positions.len(), run) {
            let values = &mut values[..tile.len()];
            self.read(rows, positions.start + tile.start, values);
            match &self.entry.lookup {
                Lookup::Cuts(cuts) => cuts.bin(values, &mut bins[tile]),
                Lookup::Levels(_, homes) => {
                    (0..self.features().len()).for_each(|feature| bins[feature * stride..][tile.clone()].fill(0));
                    for (position, &level) in tile.zip(&*values) {
                        for &(feature, bin) in homes_of(homes, level) {
                            bins[feature as usize * stride + position] = bin;
                        }
                    }
                }
            }
        }
    }
}
