//! What the library returns, as NumPy's arrays.

use hedgerow::{Cells, Factor, Model, Node, Predictions, Test};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub type Matrix<'py> = Bound<'py, PyArray2<f64>>;

pub fn matrix(py: Python<'_>, predictions: Predictions) -> PyResult<Matrix<'_>> {
    let shape = [predictions.rows().len(), predictions.width];
    predictions.values.into_pyarray(py).reshape(shape)
}

/// An array of numbers, or a list of levels.
pub fn cells(py: Python<'_>, cells: Cells) -> PyResult<Bound<'_, PyAny>> {
    match cells {
        Cells::Numbers(values) => Ok(values.into_pyarray(py).into_any()),
        Cells::Levels(levels) => levels.into_pyobject(py),
    }
}

pub fn coefficients<'py>(py: Python<'py>, model: &Model) -> PyResult<Bound<'py, PyDict>> {
    let (intercepts, terms) =
        model.coefficients().ok_or_else(|| PyTypeError::new_err("only a linear model has coefficients"))?;
    let describe = |of| match of {
        Factor::Number { fill } => ("number", None, fill),
        Factor::Missing => ("missing", None, f64::NAN),
        Factor::Level(level) => ("level", level, f64::NAN),
    };
    let (kinds, levels, fills): (Vec<_>, Vec<_>, Vec<_>) = terms.iter().map(|term| describe(term.of)).collect();
    let (values, columns) = (terms.iter().flat_map(|term| &term.weights).copied().collect(), PyDict::new(py));
    columns.set_item("feature", PyArray1::from_iter(py, terms.iter().map(|term| term.column as i64)))?;
    columns.set_item("kind", kinds)?;
    columns.set_item("level", levels)?;
    columns.set_item("fill", fills.into_pyarray(py))?;
    columns.set_item("weights", matrix(py, Predictions { values, width: intercepts.len() })?)?;
    columns.set_item("intercept", intercepts.into_pyarray(py))?;
    Ok(columns)
}

pub fn nodes<'py>(py: Python<'py>, model: &Model) -> PyResult<Bound<'py, PyDict>> {
    let (nodes, columns) = (model.nodes(), PyDict::new(py));
    macro_rules! column {
        ($name:literal, $value:expr) => {
            columns.set_item($name, PyArray1::from_iter(py, nodes.iter().map($value)))?
        };
    }
    let child = |side: usize| move |node: &Node| node.split.as_ref().map_or(-1, |split| split.children[side] as i64);
    let test = |node: &Node| match node.split.as_ref().map(|split| &split.test) {
        Some(Test::Threshold { threshold, missing_left }) => (*threshold, *missing_left),
        Some(Test::Levels { levels, listed_left }) => (f64::NAN, levels.contains(&None) == *listed_left),
        None => (f64::NAN, false),
    };
    column!("tree", |node| node.tree as i64);
    column!("output", |node| node.output as i64);
    column!("depth", |node| node.depth as i64);
    column!("is_leaf", |node| node.split.is_none());
    column!("rows", |node| node.rows as i64);
    column!("hessian", |node| node.hessian);
    column!("value", |node| node.value);
    column!("feature", |node| node.split.as_ref().map_or(-1, |split| split.column as i64));
    let derived = nodes.iter().map(|node| node.split.as_ref().and_then(|split| split.derived));
    let derived = derived.map(|derived| Ok(derived.map(|derived| derived.to_string()).into_pyobject(py)?.unbind()));
    columns.set_item("derived", derived.collect::<PyResult<Vec<Py<PyAny>>>>()?.into_pyarray(py))?;
    column!("gain", |node| node.split.as_ref().map_or(0.0, |split| split.gain));
    column!("left", child(0));
    column!("right", child(1));
    column!("threshold", |node| test(node).0);
    column!("missing_left", |node| test(node).1);
    let levels = nodes.iter().map(|node| match node.split.as_ref().map(|split| &split.test) {
        Some(Test::Levels { levels, listed_left }) => (Some(levels), *listed_left),
        _ => (None, false),
    });
    let objects = levels.clone().map(|(levels, _)| Ok(levels.into_pyobject(py)?.unbind()));
    columns.set_item("levels", objects.collect::<PyResult<Vec<Py<PyAny>>>>()?.into_pyarray(py))?;
    columns.set_item("levels_left", PyArray1::from_iter(py, levels.map(|(_, left)| left)))?;
    Ok(columns)
}
