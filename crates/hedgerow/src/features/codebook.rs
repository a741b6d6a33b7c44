//! A plan's lookup tables, which are built once and serve any table or row.

use std::ops::Range;

use foldhash::HashMap;

use super::calculator::{Calculator, Indexes};
use super::{Binning, Encoder, Feature};
use crate::Result;
use crate::kernel::group::Groups;
use crate::kernel::search::CutTable;
use crate::table::{Cell, LevelIndex, Meaning, Reader, Row, Schema, Table};

pub(super) enum Lookup {
    Cuts(CutTable),
    /// For each level of the index: the entry's features that list it, and its bin in each.
    Levels(LevelIndex, Groups<(u32, u8)>),
}

/// Features that come from one reading of one column, or a derived feature.
pub(super) struct Entry {
    column: usize,
    pub features: Range<usize>,
    pub lookup: Lookup,
    pub calculator: Option<Box<Calculator>>,
}

/// A column, with an index if it is read as a category.
type Operand<'a> = (usize, Option<&'a LevelIndex>);

impl Entry {
    /// Takes as many of a plan's features as can share a reading, from `first` on.
    fn new(plan: &[Feature], first: usize, indexes: &mut Indexes) -> Self {
        let column = plan[first].column;
        if let Binning::Cuts(cuts) = &plan[first].binning {
            let calculator = plan[first].formula.as_ref().map(|formula| Calculator::new(formula, indexes).into());
            return Self { column, features: first..first + 1, lookup: Lookup::Cuts(CutTable::new(cuts)), calculator };
        }
        let (mut index, mut ids, mut homes, mut count) = (LevelIndex::default(), HashMap::default(), Vec::new(), 0);
        for feature in plan[first..].iter().take_while(|next| next.column == column && next.is_categorical()) {
            // A model that has gone on learning from new rows lists its levels again, perhaps in other spellings.
            if matches!(feature.binning, Binning::Levels(_))
                && feature.levels().any(|(level, _)| ids.contains_key(&level))
            {
                break;
            }
            for (level, bin) in feature.levels() {
                let next = ids.len();
                let id = ids.entry(level).or_insert_with(|| {
                    index.insert(level, next as u32);
                    next
                });
                homes.push((*id, (count, bin)));
            }
            count += 1;
        }
        let lookup = Lookup::Levels(index, Groups::new(ids.len(), homes.iter().copied()));
        Self { column, features: first..first + count as usize, lookup, calculator: None }
    }

    #[inline]
    fn index(&self) -> Option<&LevelIndex> {
        if let Lookup::Levels(index, _) = &self.lookup { Some(index) } else { None }
    }

    #[inline]
    fn meaning<'a>(&'a self, schema: &'a Schema, in_array: bool) -> Meaning<'a> {
        Meaning::of_field(&schema.fields()[self.column], self.index(), in_array)
    }

    fn operands(&self) -> (Operand<'_>, Option<Operand<'_>>) {
        let Some(Calculator { formula, indexes: [x, y], .. }) = self.calculator.as_deref() else {
            return ((self.column, self.index()), None);
        };
        ((self.column, x.as_deref()), formula.other().map(|other| (other, y.as_deref())))
    }

    /// Writes the bins of what one value means, among those of all the plan's features.
    #[inline(always)]
    fn encode(&self, value: f64, bins: &mut [u8]) {
        let bins = &mut bins[self.features.clone()];
        match &self.lookup {
            Lookup::Cuts(cuts) => bins[0] = cuts.bin_of(value),
            Lookup::Levels(_, homes) => {
                bins.fill(0);
                homes_of(homes, value).iter().for_each(|&(feature, bin)| bins[feature as usize] = bin);
            }
        }
    }
}

/// The features and bins of a level, given its number in the index or NaN.
#[inline(always)]
pub(super) fn homes_of(homes: &Groups<(u32, u8)>, level: f64) -> &[(u32, u8)] {
    if level.is_nan() { &[] } else { homes.get(level as u32 as usize) }
}

pub struct Codebook {
    /// By column.
    entries: Vec<Entry>,
    /// Where each column's entries start, and last where they end.
    starts: Vec<usize>,
    /// Where the derived features' entries are.
    derived: Vec<usize>,
}

impl Codebook {
    pub fn new(plan: &[Feature]) -> Self {
        let (mut entries, mut starts, mut next) = (Vec::new(), Vec::new(), 0);
        let indexes = &mut Indexes::default();
        while next < plan.len() {
            let entry = Entry::new(plan, next, indexes);
            starts.resize(entry.column + 1, entries.len());
            next = entry.features.end;
            entries.push(entry);
        }
        starts.push(entries.len());
        let derived = (0..entries.len()).filter(|&at| entries[at].calculator.is_some()).collect();
        Self { entries, starts, derived }
    }

    /// Matches a table's columns to the plan's.
    pub fn bind<'a>(&'a self, schema: &'a Schema, table: &'a Table) -> Result<Vec<Encoder<'a>>> {
        let positions = schema.locate(table)?;
        // A reader translates all of a category's levels, so the features that read it alike share one.
        let mut shared = HashMap::<_, Reader>::default();
        let mut reader = |(column, index): Operand<'a>| {
            let (position, key) = (positions[column], index.map(|index| (column, std::ptr::from_ref(index))));
            if let Some(reader) = key.and_then(|key| shared.get(&key)) {
                return Ok(reader.clone());
            }
            let meaning = Meaning::of_field(&schema.fields()[column], index, table.names().is_none());
            let reader =
                Reader::new(&table.columns()[position], meaning).map_err(|problem| table.fault(position, problem))?;
            shared.extend(key.map(|key| (key, reader.clone())));
            Ok(reader)
        };
        let encoder = |entry: &'a Entry| {
            let (first, other) = entry.operands();
            Ok(Encoder { entry, reader: reader(first)?, other: other.map(&mut reader).transpose()? })
        };
        self.entries.iter().map(encoder).collect()
    }

    /// The bins of a sparse row that has no entries.
    pub fn encode_absent(&self, schema: &Schema) -> Vec<u8> {
        let mut bins = vec![0; self.entries.last().map_or(0, |entry| entry.features.end)];
        self.entries.iter().for_each(|entry| entry.encode(entry.meaning(schema, true).of_absent(), &mut bins));
        bins
    }

    /// Writes the bins of one column of a row, but for derived features.
    #[inline(always)]
    pub fn encode_cell(
        &self,
        schema: &Schema,
        (column, cell): (usize, Cell),
        in_array: bool,
        bins: &mut [u8],
    ) -> Result<()> {
        let Some(&[first, end]) = self.starts.get(column..column + 2) else { return Ok(()) };
        for entry in self.entries[first..end].iter().filter(|entry| entry.calculator.is_none()) {
            let value = cell.read(entry.meaning(schema, in_array)).map_err(|problem| schema.fault(column, problem))?;
            entry.encode(value, bins);
        }
        Ok(())
    }

    /// Writes the bins of a row's derived features.
    #[inline]
    pub fn encode_derived(&self, schema: &Schema, row: &Row, bins: &mut [u8]) -> Result<()> {
        let read = |(column, index): Operand| {
            let meaning = Meaning::of_field(&schema.fields()[column], index, row.is_array());
            let value = row.get(column).map_or(Ok(meaning.of_absent()), |cell| cell.read(meaning));
            value.map_err(|problem| schema.fault(column, problem))
        };
        for entry in self.derived.iter().map(|&at| &self.entries[at]) {
            let (first, other) = entry.operands();
            let (mut value, y) = ([read(first)?], other.map_or(Ok(0.0), read)?);
            entry.calculator.iter().for_each(|calculator| calculator.apply(&mut value, &[y], |_| 0));
            entry.encode(value[0], bins);
        }
        Ok(())
    }
}
