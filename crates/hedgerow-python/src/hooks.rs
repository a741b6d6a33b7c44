//! Lets the core call the loss, metric, schedule and callback that `_hooks.py` wraps.

use hedgerow::{CustomLoss, CustomMetric, Judged, Link, Progress, Result};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use serde_json::json;

use crate::errors::from_python;

fn numbers(returned: PyResult<Bound<PyAny>>) -> Result<Vec<f64>> {
    returned.and_then(|array| Ok(array.extract::<PyReadonlyArray1<f64>>()?.as_array().to_vec())).map_err(from_python)
}

#[derive(FromPyObject)]
pub struct Loss {
    value: Py<PyAny>,
    gradient: Py<PyAny>,
    hessian: Option<Py<PyAny>>,
    start: Option<Py<PyAny>>,
    link: Option<String>,
}

fn call(function: &Py<PyAny>, targets: &[f64], scores: &[f64]) -> Result<Vec<f64>> {
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    Python::attach(|py| {
        numbers(function.bind(py).call1((PyArray1::from_slice(py, targets), PyArray1::from_slice(py, scores))))
    })
}

impl CustomLoss for Loss {
    fn value(&self, targets: &[f64], scores: &[f64]) -> Result<Vec<f64>> {
        call(&self.value, targets, scores)
    }

    fn gradient(&self, targets: &[f64], scores: &[f64]) -> Result<Vec<f64>> {
        call(&self.gradient, targets, scores)
    }

    fn hessian(&self, targets: &[f64], scores: &[f64]) -> Option<Result<Vec<f64>>> {
        Some(call(self.hessian.as_ref()?, targets, scores))
    }

    fn start(&self, targets: &[f64], weights: Option<&[f64]>) -> Option<Result<Vec<f64>>> {
        let start = self.start.as_ref()?;
        Some(Python::attach(|py| {
            numbers(
                start.bind(py).call1((
                    PyArray1::from_slice(py, targets),
                    weights.map(|weights| PyArray1::from_slice(py, weights)),
                )),
            )
        }))
    }

    fn link(&self) -> Option<Link> {
        serde_json::from_value(self.link.clone().into()).ok()
    }

    /// Only one thread can run Python, and NumPy is at its best on long arrays.
    fn batch_rows(&self) -> usize {
        usize::MAX
    }
}

#[derive(FromPyObject)]
#[pyo3(transparent)]
pub struct Metric(Py<PyAny>);

impl CustomMetric for Metric {
    fn measure(&self, judged: &Judged) -> Result<f64> {
        let measured = Python::attach(|py| {
            let vector = |values| PyArray1::from_slice(py, values);
            let queries = judged.queries.as_ref().map(|queries| PyArray1::from_slice(py, queries));
            let arguments = (
                judged.rows,
                vector(&judged.targets),
                vector(judged.predictions),
                json!(judged.classes).to_string(),
                judged.weights.map(vector),
                queries,
            );
            self.0.bind(py).call_method1("measure", arguments)?.extract()
        });
        measured.map_err(from_python)
    }

    fn rises(&self) -> bool {
        Python::attach(|py| self.0.bind(py).getattr("rises").is_ok_and(|rises| rises.is_truthy().unwrap_or(false)))
    }
}

pub fn rate(schedule: &Py<PyAny>, round: usize) -> Result<f64> {
    Python::attach(|py| schedule.bind(py).call1((round,))?.extract()).map_err(from_python)
}

pub fn is_enough(callback: &Py<PyAny>, progress: Progress) -> Result<bool> {
    let Progress { round, max_rounds, training_loss, validation_loss, score, seconds, .. } = progress;
    let arguments = (round, max_rounds, training_loss, validation_loss, score, seconds);
    Python::attach(|py| callback.bind(py).call1(arguments)?.is_truthy()).map_err(from_python)
}
