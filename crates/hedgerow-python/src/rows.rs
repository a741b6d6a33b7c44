//! Predicts a few rows straight from Python's objects, since describing a table would take far longer.
//!
//! Whatever is unusual or wrong is declined, and left to the general path, which reads it or says why it cannot.

use std::cell::RefCell;

use hedgerow::{Cell, Model, Row, Workspace};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString};

use crate::input::{Array, SparseInput};

/// The most rows of an array. Beyond it, a table is quicker.
const ARRAY_ROWS: usize = 32;

/// The most dicts or sparse rows. A table of those is slow to make, but other threads wait for the GIL meanwhile.
const MOST_ROWS: usize = 256;

thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());

/// A model's predictions, row after row.
pub struct Server<'a> {
    pub model: &'a Model,
    /// Its columns' names, if it has any.
    pub names: &'a [Py<PyString>],
    pub raw: bool,
    pub values: Vec<f64>,
}

impl Server<'_> {
    /// Returns the number of rows, unless it declines them.
    pub fn serve(&mut self, rows: &Bound<PyAny>) -> Option<usize> {
        if let Ok(array) = rows.cast_exact::<PyUntypedArray>() {
            let &[count @ ..=ARRAY_ROWS, columns @ 1..=usize::MAX] = array.shape() else { return None };
            let numbers = array.is_aligned().then(|| array.extract::<Array>().ok())??.to_vec();
            return numbers.chunks(columns).try_for_each(|row| self.row(Row::numbers(row))).map(|()| count);
        }
        if let Ok(list) = rows.cast_exact::<PyList>() {
            (list.len() <= MOST_ROWS).then_some(())?;
            return list.iter().try_for_each(|row| self.dict(&row)).map(|()| list.len());
        }
        self.dict(rows).map(|()| 1)
    }

    /// The same for a matrix of compressed sparse rows.
    pub fn serve_sparse(&mut self, rows: &SparseInput) -> Option<usize> {
        let (count, columns) = rows.shape;
        (rows.by_rows && count <= MOST_ROWS.min(ARRAY_ROWS + columns / 64)).then_some(())?;
        (columns == self.model.schema().fields().len()).then_some(())?;
        let (indices, values) = (rows.indices.as_slice().ok()?, rows.values.to_vec());
        for ends in rows.starts.as_slice().ok()?.windows(2) {
            let entries = ends[0] as usize..ends[1] as usize;
            self.row(Row::sparse(indices.get(entries.clone())?, values.get(entries)?))?;
        }
        Some(count)
    }

    fn row(&mut self, row: Row) -> Option<()> {
        let predict = if self.raw { Model::predict_row_raw } else { Model::predict_row };
        WORKSPACE.with_borrow_mut(|workspace| {
            predict(self.model, row, workspace).map(|values| self.values.extend(values)).ok()
        })
    }

    fn dict(&mut self, row: &Bound<PyAny>) -> Option<()> {
        let row = row.cast_exact::<PyDict>().ok()?;
        let values: Vec<_> = self.names.iter().map(|name| row.get_item(name).ok()?).collect::<Option<_>>()?;
        self.row(Row::new(&values.iter().map(cell).collect::<Option<Vec<_>>>()?))
    }
}

fn cell<'a>(value: &'a Bound<PyAny>) -> Option<Cell<'a>> {
    if let Ok(text) = value.cast_exact::<PyString>() {
        text.to_str().ok().map(Cell::Text)
    } else if value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
        value.extract().ok().map(Cell::Number)
    } else {
        value.is_none().then_some(Cell::Missing)
    }
}
