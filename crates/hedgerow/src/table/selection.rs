//! What a user's own weak learner sees of a table.

use std::any::Any;

use super::{Field, Reader, Rows, Schema, Table};
use crate::Result;

/// Some rows of a table, with its columns in the order that the model was trained on.
pub struct Selection<'a> {
    table: &'a Table<'a>,
    schema: &'a Schema,
    /// Where each of the schema's fields is in the table.
    positions: Vec<usize>,
    rows: Rows,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(table: &'a Table, schema: &'a Schema, rows: Rows) -> Result<Self> {
        Ok(Self { table, schema, positions: schema.locate(table)?, rows })
    }

    /// The selected rows' numbers in the table, in ascending order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.rows.len()).map(|position| self.rows.row(position))
    }

    /// The columns.
    pub fn fields(&self) -> &[Field] {
        self.schema.fields()
    }

    /// A column's values as numbers, with NaN where one is missing. It fails on text that is not a number.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        let (position, mut values) = (self.positions[column], vec![0.0; self.rows.len()]);
        let reader = Reader::numbers(&self.table.columns()[position], self.fields()[column].kind);
        reader.map_err(|problem| self.table.fault(position, problem))?.read(&self.rows, 0, &mut values);
        Ok(values)
    }

    /// A column's values as text.
    pub fn text(&self, column: usize) -> Vec<Option<String>> {
        let (column, mut values) = (&self.table.columns()[self.positions[column]], vec![0.0; self.rows.len()]);
        column.read(&self.rows, 0, &mut values);
        values.into_iter().map(|value| column.spell(value)).collect()
    }

    /// What was given to [`Table::with_origin`].
    pub fn origin(&self) -> Option<&(dyn Any + Send + Sync)> {
        self.table.origin.as_deref()
    }
}
