//! Turns a table's values into a plan's bins, for training and for prediction alike.

use std::ops::Range;

use foldhash::HashSet;

use super::{Binning, Feature};
use crate::Result;
use crate::kernel::TILE;
use crate::kernel::search::CutTable;
use crate::table::{LevelIndex, Reader, Rows, Schema, Table};

enum Lookup {
    Cuts(CutTable),
    /// Where each feature's levels start in the index, and last their total.
    Levels(LevelIndex, Vec<u32>),
}

/// Features that come from one reading of one column.
struct Entry {
    column: usize,
    features: Range<usize>,
    lookup: Lookup,
}

/// A plan's lookup tables, which are built once and serve any table.
pub struct Codebook {
    entries: Vec<Entry>,
}

impl Codebook {
    pub fn new<'p>(plan: &'p [Feature]) -> Self {
        let mut first = 0;
        let entry = |features: &[Feature]| {
            let lookup = if let Binning::Cuts(cuts) = &features[0].binning {
                Lookup::Cuts(CutTable::new(cuts))
            } else {
                let (mut all, mut starts) = (Vec::new(), vec![0]);
                for feature in features {
                    if let Binning::Levels(levels) = &feature.binning {
                        all.extend(levels.iter().map(Option::as_deref));
                    }
                    starts.push(all.len() as u32);
                }
                Lookup::Levels(LevelIndex::new(all), starts)
            };
            first += features.len();
            Entry { column: features[0].column, features: first - features.len()..first, lookup }
        };
        let mut seen = HashSet::default();
        // A model that has gone on learning from new rows may have a level in two features. The second starts afresh.
        let mut together = |a: &'p Feature, b: &'p Feature| {
            let joins = match (&a.binning, &b.binning) {
                (Binning::Levels(before), Binning::Levels(levels)) if a.column == b.column => {
                    seen.extend(before);
                    levels.iter().all(|level| !seen.contains(level))
                }
                _ => false,
            };
            if !joins {
                seen = HashSet::default();
            }
            joins
        };
        let joins: Vec<bool> = plan.windows(2).map(|pair| together(&pair[0], &pair[1])).collect();
        let (mut rest, lengths) = (plan, joins.split(|joins| !joins).map(|joined| joined.len() + 1));
        Self { entries: lengths.filter_map(|length| rest.split_off(..length)).map(entry).collect() }
    }

    /// Matches a table's columns to the plan's.
    pub fn bind<'a>(&'a self, schema: &Schema, table: &'a Table) -> Result<Vec<Encoder<'a>>> {
        let positions = schema.locate(table)?;
        let encoder = |entry: &'a Entry| {
            let position = positions[entry.column];
            let column = &table.columns()[position];
            let reader = match &entry.lookup {
                Lookup::Cuts(_) => Reader::numbers(column, schema.fields()[entry.column].kind),
                Lookup::Levels(index, _) => Reader::levels(column, index),
            };
            Ok(Encoder { entry, reader: reader.map_err(|problem| table.fault(position, problem))? })
        };
        self.entries.iter().map(encoder).collect()
    }
}

/// One column of a table, bound to the features that are made from it.
pub struct Encoder<'a> {
    entry: &'a Entry,
    reader: Reader<'a>,
}

impl Encoder<'_> {
    pub fn features(&self) -> Range<usize> {
        self.entry.features.clone()
    }

    /// The cuts, if the column is sparse, so that only its stored values need looking at.
    fn sparse_cuts(&self) -> Option<&CutTable> {
        match &self.entry.lookup {
            Lookup::Cuts(cuts) if self.is_sparse() => Some(cuts),
            _ => None,
        }
    }

    /// Finding a row in a sparse column costs a search, so those are best encoded many rows at a time.
    pub fn is_sparse(&self) -> bool {
        self.reader.column.stored().is_some()
    }

    /// The bin of zero, if the column is thin: sparse, with hardly any stored values.
    pub fn thin_default(&self) -> Option<u8> {
        let is_thin = self.reader.column.stored()? * 32 < self.reader.column.len();
        self.sparse_cuts().filter(|_| is_thin).map(|cuts| cuts.bin_of(0.0))
    }

    /// Visits the position and bin of each stored value of a sparse column.
    pub fn for_each_stored(&self, rows: &Rows, positions: Range<usize>, mut visit: impl FnMut(usize, u8)) {
        if let Some(cuts) = self.sparse_cuts() {
            self.reader.column.for_each_stored(rows, positions, |position, value| visit(position, cuts.bin_of(value)));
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
            bins[..positions.len()].fill(cuts.bin_of(0.0));
            return self
                .for_each_stored(rows, positions.clone(), |position, bin| bins[position - positions.start] = bin);
        }
        let mut values = [0.0; TILE];
        for tile in crate::threads::ranges(positions.len(), TILE) {
            let values = &mut values[..tile.len()];
            self.reader.read(rows, positions.start + tile.start, values);
            match &self.entry.lookup {
                Lookup::Cuts(cuts) => cuts.bin(values, &mut bins[tile]),
                Lookup::Levels(_, starts) => {
                    let mut ids = [0; TILE];
                    ids.iter_mut()
                        .zip(values)
                        .for_each(|(id, value)| *id = if value.is_nan() { u32::MAX } else { *value as u32 });
                    for (feature, bounds) in starts.windows(2).enumerate() {
                        let (first, count) = (bounds[0], bounds[1] - bounds[0]);
                        for (bin, id) in bins[feature * stride..][tile.clone()].iter_mut().zip(&ids) {
                            *bin = if id.wrapping_sub(first) < count { (id - first + 1) as u8 } else { 0 };
                        }
                    }
                }
            }
        }
    }
}
