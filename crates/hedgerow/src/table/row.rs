//! One row, borrowed, for a prediction that builds no table.

use super::{Kind, Meaning, Schema};
use crate::{Error, Result};

/// One value of a [`Row`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// A number, or 1 for true and 0 for false. NaN is missing.
    Number(f64),
    /// Seconds, as in [`Column::times`](super::Column::times).
    Time(f64),
    /// A level, or the text of a number or a time.
    Text(&'a str),
    /// No value.
    Missing,
}

/// A value for each of a model's columns, in the order of its schema.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    cells: Cells<'a>,
    pub(crate) offsets: &'a [f64],
}

#[derive(Clone, Copy, Debug)]
enum Cells<'a> {
    Mixed(&'a [Cell<'a>]),
    Numbers(&'a [f64]),
    Sparse(&'a [u32], &'a [f64]),
}

impl<'a> Row<'a> {
    /// Values of any kind, as in a row of a frame.
    pub fn new(cells: &'a [Cell<'a>]) -> Self {
        Self { cells: Cells::Mixed(cells), offsets: &[] }
    }

    /// A row of a matrix. NaN is missing.
    pub fn numbers(values: &'a [f64]) -> Self {
        Self { cells: Cells::Numbers(values), offsets: &[] }
    }

    /// A row of a sparse matrix: its entries' columns, which must ascend, and their values.
    pub fn sparse(columns: &'a [u32], values: &'a [f64]) -> Self {
        Self { cells: Cells::Sparse(columns, values), offsets: &[] }
    }

    /// See [`Table::with_offsets`](super::Table::with_offsets).
    pub fn with_offsets(self, offsets: &'a [f64]) -> Self {
        Self { offsets, ..self }
    }

    /// A column's cell, unless the row is sparse and leaves it out.
    #[inline]
    pub(crate) fn get(&self, column: usize) -> Option<Cell<'a>> {
        match self.cells {
            Cells::Mixed(cells) => Some(cells[column]),
            Cells::Numbers(values) => Some(Cell::Number(values[column])),
            Cells::Sparse(columns, values) => {
                columns.binary_search(&(column as u32)).ok().map(|at| Cell::Number(values[at]))
            }
        }
    }

    pub(crate) fn is_array(&self) -> bool {
        !matches!(self.cells, Cells::Mixed(_))
    }

    /// Fails unless the row has the columns of a schema.
    pub(crate) fn check(&self, schema: &Schema) -> Result<()> {
        let expected = schema.fields().len();
        let given = match self.cells {
            Cells::Mixed(cells) => cells.len(),
            Cells::Numbers(values) => values.len(),
            Cells::Sparse(columns, values) => {
                let is_sound = columns.len() == values.len()
                    && columns.is_sorted_by(|a, b| a < b)
                    && columns.last().is_none_or(|&last| (last as usize) < expected);
                let problem = || Error::Data("the sparse row has unsorted, repeated or stray columns".into());
                return is_sound.then_some(()).ok_or_else(problem);
            }
        };
        let problem = || Error::Data(format!("the row has {given} values, but the model was trained on {expected}"));
        (given == expected).then_some(()).ok_or_else(problem)
    }

    /// Visits each cell with its column, but for those that a sparse row leaves out.
    #[inline(always)]
    pub(crate) fn try_for_each(&self, mut visit: impl FnMut(usize, Cell) -> Result<()>) -> Result<()> {
        match self.cells {
            Cells::Mixed(cells) => cells.iter().enumerate().try_for_each(|(column, &cell)| visit(column, cell)),
            Cells::Numbers(values) => {
                values.iter().enumerate().try_for_each(|(column, &value)| visit(column, Cell::Number(value)))
            }
            Cells::Sparse(columns, values) => {
                columns.iter().zip(values).try_for_each(|(&column, &value)| visit(column as usize, Cell::Number(value)))
            }
        }
    }
}

impl Cell<'_> {
    /// The error is the rest of a sentence that starts with the column's name.
    #[inline(always)]
    pub(crate) fn read(self, meaning: Meaning) -> Result<f64, String> {
        let (number, kind) = match self {
            Self::Text(text) => return meaning.of_text(text),
            Self::Number(number) => (number, Kind::Number),
            Self::Time(seconds) => (seconds, Kind::Time),
            Self::Missing => (f64::NAN, Kind::Number),
        };
        let objection = if number.is_nan() { None } else { meaning.objection(kind) };
        objection.map_or_else(|| Ok(meaning.of_number(number)), Err)
    }
}
