//! The terms of a linear function, and reading them from a table.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::kernel::{TILE, vectorized};
use crate::table::{Level, LevelIndex, Reader, Rows, Schema, Table};
use crate::threads::{Team, ranges};
use crate::{Error, Result};

/// The largest number in a column. Squares and their sums must stay finite.
pub(super) const MAX_MAGNITUDE: f64 = 1e100;

pub(super) fn too_large(row: usize, column: &str, value: f64) -> Error {
    Error::row(row, format!("has {value:e} in column {column}; a linear model needs numbers within ±1e100"))
}

/// A centred term's value. A column that varies only by rounding must not be standardised into a signal, so that
/// counts as no difference; and so does NaN, which fails the test too.
#[inline(always)]
pub(super) fn centred(value: f64, centre: f64) -> f64 {
    if (value - centre).abs() > 16.0 * f64::EPSILON * centre.abs() { value - centre } else { 0.0 }
}

/// What a weight multiplies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// The number less this centre, or 0 if it is missing.
    Centred(f64),
    /// The number, or 0 if it is missing. It is mostly 0, and centring would spoil that.
    Sparse,
    /// 1 if the number is missing.
    Missing,
    /// 1 for this level.
    Level(Level),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The column's position in the schema.
    pub column: usize,
    pub value: Value,
}

/// A column's terms, each by its *slot*: its place among the weights, where the intercept has slot 0.
#[derive(Default)]
pub(super) struct Slots {
    pub number: Option<u32>,
    pub missing: Option<u32>,
    pub levels: Option<Box<(LevelIndex, Vec<u32>)>>,
}

/// Terms, the centred ones first, and how to find each column's.
pub struct Basis {
    pub(super) terms: Vec<Term>,
    pub(super) columns: Vec<Slots>,
    /// The columns that have levels.
    pub(super) categories: Vec<usize>,
}

impl Basis {
    pub fn new(columns: usize, terms: impl IntoIterator<Item = Term>) -> Self {
        let columns = (0..columns).map(|_| Slots::default()).collect();
        let mut basis = Self { terms: Vec::new(), columns, categories: Vec::new() };
        terms.into_iter().for_each(|term| basis.push(term));
        basis
    }

    pub(super) fn push(&mut self, term: Term) {
        let (slot, slots) = (self.slots() as u32, &mut self.columns[term.column]);
        match &term.value {
            Value::Centred(_) | Value::Sparse => slots.number = Some(slot),
            Value::Missing => slots.missing = Some(slot),
            Value::Level(level) => {
                self.categories.extend(slots.levels.is_none().then_some(term.column));
                let (index, slots) = &mut **slots.levels.get_or_insert_default();
                index.insert(level.as_deref(), slots.len() as u32);
                slots.push(slot);
            }
        }
        self.terms.push(term);
    }

    /// Makes a sparse term the last of the centred ones, around zero, and returns its old and new slots.
    pub(super) fn centre(&mut self, from: usize) -> Option<[usize; 2]> {
        let to = Some(self.dense_slots()).filter(|&to| to <= from)?;
        let Slots { number, missing, levels } = &mut self.columns[self.terms[to - 1].column];
        let slots = number.iter_mut().chain(missing).chain(levels.iter_mut().flat_map(|levels| &mut levels.1));
        slots.filter(|slot| **slot as usize == to).for_each(|slot| *slot = from as u32);
        self.terms.swap(from - 1, to - 1);
        self.terms[to - 1].value = Value::Centred(0.0);
        self.columns[self.terms[to - 1].column].number = Some(to as u32);
        Some([from, to])
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    /// The number of weights for an output.
    pub fn slots(&self) -> usize {
        1 + self.terms.len()
    }

    /// The slots that every row has a value in: the intercept's and the centred terms'.
    pub fn dense_slots(&self) -> usize {
        1 + self.terms.partition_point(|term| matches!(term.value, Value::Centred(_)))
    }

    /// Matches a table's columns to those that have terms.
    pub fn bind<'a>(&'a self, schema: &Schema, table: &'a Table, team: &Team) -> Result<Bound<'a>> {
        let used = self.columns.iter().zip(schema.fields()).zip(schema.locate(table)?);
        let used = used.filter(|((slots, _), _)| slots.number.is_some() || slots.levels.is_some());
        let sources = team.try_map(used, |((slots, field), position), _| {
            let index = slots.levels.as_ref().map(|levels| &levels.0);
            Ok((Source::new(table, position, field.kind, index)?, slots))
        });
        Ok(Bound { basis: self, sources: sources? })
    }
}

/// A basis, and the columns of a table that its terms are read from.
pub struct Bound<'a> {
    pub(super) basis: &'a Basis,
    pub(super) sources: Vec<(Source<'a>, &'a Slots)>,
}

/// A column of a table, read as numbers or as the numbers of its levels.
pub(super) struct Source<'a> {
    table: &'a Table<'a>,
    position: usize,
    pub reader: Reader<'a>,
}

impl<'a> Source<'a> {
    pub fn new(
        table: &'a Table,
        position: usize,
        kind: crate::table::Kind,
        index: Option<&'a LevelIndex>,
    ) -> Result<Self> {
        let column = &table.columns()[position];
        let reader = index.map_or_else(|| Reader::numbers(column, kind), |index| Reader::levels(column, index));
        Ok(Self { table, position, reader: reader.map_err(|problem| table.fault(position, problem))? })
    }

    /// Fills `out` from some position on. NaN is missing.
    pub fn read(&self, rows: &Rows, first: usize, out: &mut [f64]) -> Result<()> {
        self.reader.read(rows, first, out);
        if vectorized!(_ => out.iter().filter(|value| value.abs() > MAX_MAGNITUDE).count()) > 0 {
            out.iter().zip(first..).try_for_each(|(&value, position)| self.check(rows.row(position), value))?;
        }
        Ok(())
    }

    /// Visits the position and value of each number that is not zero.
    pub fn for_each_nonzero(
        &self,
        rows: &Rows,
        positions: Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) -> Result<()> {
        if self.reader.column.stored().is_some() {
            let mut checked = Ok(());
            self.reader.column.for_each_stored(rows, positions, |position, value| match value.abs() > MAX_MAGNITUDE {
                true if checked.is_ok() => checked = self.check(rows.row(position), value),
                false if value != 0.0 => visit(position, value),
                _ => {}
            });
            return checked;
        }
        self.for_each(rows, positions, |position, value| {
            if value != 0.0 {
                visit(position, value)
            }
        })
    }

    pub fn for_each(&self, rows: &Rows, positions: Range<usize>, mut visit: impl FnMut(usize, f64)) -> Result<()> {
        let mut values = [0.0; TILE];
        for tile in ranges(positions.len(), TILE) {
            let (first, values) = (positions.start + tile.start, &mut values[..tile.len()]);
            self.read(rows, first, values)?;
            values.iter().zip(first..).for_each(|(&value, position)| visit(position, value));
        }
        Ok(())
    }

    fn check(&self, row: usize, value: f64) -> Result<()> {
        if value.abs() > MAX_MAGNITUDE {
            return Err(too_large(row, &self.table.title(self.position), value));
        }
        Ok(())
    }
}
