//! A trained model, which `_model.py` wraps.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use hedgerow::{Node, Predictor, Test};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use crate::errors::to_python;
use crate::input::{DataInput, TableInput};
use crate::interrupt;

/// Up to this many rows take too little time to be worth a thread that listens for Ctrl-C.
const BRIEF_ROWS: usize = 2048;

#[pyclass(frozen, module = "hedgerow._core")]
pub struct Model(pub hedgerow::Model);

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| hedgerow::Model::load(path)).map(Self).map_err(to_python)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| hedgerow::Model::from_bytes(bytes)).map(Self).map_err(to_python)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(to_python)
    }

    fn to_bytes(&self, py: Python) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: TableInput,
        raw: bool,
        n_jobs: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let view = table.view();
        let predict = move |cancel: Option<&AtomicBool>| {
            let (predictor, table) = (Predictor { model: &self.0, n_jobs, cancel }, view.build(n_jobs)?);
            if raw { predictor.predict_raw(&table) } else { predictor.predict(&table) }
        };
        let predictions = match table.rows() {
            ..=BRIEF_ROWS => py.detach(|| predict(None)).map_err(to_python)?,
            _ => interrupt::run(py, |cancel, _| predict(Some(cancel)))?,
        };
        let shape = [predictions.rows().len(), predictions.width];
        predictions.values.into_pyarray(py).reshape(shape)
    }

    fn evaluate(&self, py: Python, data: DataInput, n_jobs: Option<usize>) -> PyResult<Vec<(String, f64)>> {
        let view = data.view();
        let scores = interrupt::run(py, |cancel, _| {
            Predictor { model: &self.0, n_jobs, cancel: Some(cancel) }.evaluate(view.build(n_jobs)?.dataset())
        })?;
        Ok(scores.into_iter().map(|(metric, value)| (metric.to_string(), value)).collect())
    }

    /// The schema, classes, baseline and number of rounds, as JSON.
    fn outline(&self) -> String {
        let model = &self.0;
        json!({"schema": model.schema(), "classes": model.classes(), "baseline": model.baseline(), "rounds": model.rounds()}).to_string()
    }

    /// How the model was trained, as JSON.
    fn training(&self) -> String {
        json!(self.0.training()).to_string()
    }

    fn importances<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.importances().into_pyarray(py)
    }

    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (nodes, columns) = (self.0.nodes(), PyDict::new(py));
        macro_rules! column {
            ($name:literal, $value:expr) => {
                columns.set_item($name, PyArray1::from_iter(py, nodes.iter().map($value)))?
            };
        }
        let child =
            |side: usize| move |node: &Node| node.split.as_ref().map_or(-1, |split| split.children[side] as i64);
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
}
