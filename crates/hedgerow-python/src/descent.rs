//! Gradient descent on a Python function, which `_minimize.py` wraps.

use std::ops::ControlFlow;

use hedgerow::descent::{Descent, Direction, Rate, Step, finite_differences};
use hedgerow::{Error, Result};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::errors::{from_python, to_python};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options<'py> {
    method: String,
    momentum: f64,
    learning_rate: Option<Bound<'py, PyAny>>,
    tol: f64,
    max_iter: usize,
    random_start: f64,
    random_state: u64,
    keep_path: bool,
}

/// The point, its value and gradient, the steps taken, whether it converged, why it ended, and the path end to end.
type Found<'py> = (Vector<'py>, f64, Vector<'py>, usize, bool, String, Vector<'py>);
type Vector<'py> = Bound<'py, PyArray1<f64>>;

/// `function` returns a value and a gradient if `has_gradient`, and otherwise a value alone.
#[pyfunction]
pub fn minimize<'py>(
    function: Bound<'py, PyAny>,
    has_gradient: bool,
    start: Vec<f64>,
    callback: Option<Bound<'py, PyAny>>,
    options: Options<'py>,
) -> PyResult<Found<'py>> {
    let Options { method, momentum, learning_rate, tol, max_iter, random_start, random_state, keep_path } = options;
    let (py, rate) = (function.py(), learning_rate.as_ref());
    let schedule = rate.map(|schedule| {
        move |step: usize| schedule.call1((step,)).and_then(|rate| rate.extract()).map_err(from_python)
    });
    let rate = match rate.zip(schedule.as_ref()) {
        None => Rate::LineSearch,
        Some((rate, schedule)) if rate.is_callable() => Rate::Schedule(schedule),
        Some((rate, _)) => Rate::Fixed(rate.extract()?),
    };
    let direction = direction(&method, momentum).map_err(to_python)?;
    let descent = Descent { direction, rate, tol, max_iter, random_start, random_state, keep_path };

    let call = |x: &[f64]| function.call1((PyArray1::from_slice(py, x),));
    let with_gradient = |x: &[f64], gradient: &mut [f64]| {
        let (value, found): (f64, PyReadonlyArray1<f64>) =
            call(x).and_then(|pair| pair.extract()).map_err(from_python)?;
        gradient.iter_mut().zip(found.as_array()).for_each(|(slope, found)| *slope = *found);
        Ok(value)
    };
    let on_step = |step: Step| {
        let stops = callback
            .as_ref()
            .map_or(Ok(false), |callback| callback.call1((PyArray1::from_slice(py, step.x),))?.extract());
        Ok(if stops.map_err(from_python)? { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    let found = match has_gradient {
        true => descent.minimize_with(with_gradient, &start, on_step),
        false => descent.minimize_with(
            finite_differences(|x| call(x).and_then(|value| value.extract()).map_err(from_python)),
            &start,
            on_step,
        ),
    };
    let (found, vector) = (found.map_err(to_python)?, |values: &[f64]| PyArray1::from_slice(py, values));
    let path = vector(&found.path.concat());
    Ok((
        vector(&found.x),
        found.value,
        vector(&found.gradient),
        found.steps,
        found.converged(),
        found.ending.to_string(),
        path,
    ))
}

fn direction(method: &str, momentum: f64) -> Result<Direction> {
    match method {
        "gd" => Ok(Direction::Gradient),
        "momentum" => Ok(Direction::Momentum(momentum)),
        "adam" => Ok(Direction::Adam(momentum)),
        "lbfgs" => Ok(Direction::Lbfgs),
        _ => Err(Error::Parameter {
            name: "method",
            problem: format!("must be \"gd\", \"momentum\", \"adam\" or \"lbfgs\", not {method:?}"),
        }),
    }
}
