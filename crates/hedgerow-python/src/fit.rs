//! Training, and the parameters that steer it.

use hedgerow::{Learner, Method, Online, Params, Task};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use serde_json::Value;

use crate::errors::to_python;
use crate::input::{ColumnInput, DataInput};
use crate::model::Model;
use crate::{interrupt, weak};

/// Parameters from their names and JSON values. What is not JSON, such as NaN, is refused as the text that it is.
fn parse_params(given: Vec<(String, String)>) -> PyResult<Params> {
    let mut params = Params::default();
    for (name, json) in given {
        params.set(&name, &serde_json::from_str(&json).unwrap_or(Value::String(json))).map_err(to_python)?;
    }
    Ok(params)
}

fn parse_method(name: String) -> PyResult<Method> {
    serde_json::from_value(name.into()).map_err(|error| PyValueError::new_err(error.to_string()))
}

fn task(classification: bool) -> Task {
    if classification { Task::Classification } else { Task::Regression }
}

/// Checks parameters, and returns the number of threads that they ask for.
#[pyfunction]
pub fn check_params(params: Vec<(String, String)>) -> PyResult<usize> {
    Ok(parse_params(params)?.threads())
}

/// Raises a `TypeError` unless a method has a parameter of this name.
#[pyfunction]
pub fn check_name(name: &str, method: String) -> PyResult<()> {
    Params::check_name(name, parse_method(method)?).map_err(|error| PyTypeError::new_err(error.to_string()))
}

/// Every parameter's specification, as JSON.
#[pyfunction]
pub fn param_specs() -> String {
    serde_json::json!(Params::specs()).to_string()
}

/// What is to be learned, and how.
#[derive(FromPyObject)]
pub struct Request<'py> {
    classification: bool,
    params: Vec<(String, String)>,
    training: DataInput<'py>,
    target_name: Option<String>,
}

#[pyfunction]
pub fn fit(
    py: Python,
    method: String,
    request: Request,
    validation: Option<DataInput>,
    weak_learner: Option<Py<PyAny>>,
) -> PyResult<Model> {
    let (method, task, params) = (parse_method(method)?, task(request.classification), parse_params(request.params)?);
    let (training, validation) = (request.training.view(), validation.as_ref().map(DataInput::view));
    let (weak_learner, target_name) = (weak_learner.map(weak::Learner), request.target_name);
    let model = interrupt::run(py, move |cancel, print| {
        let (threads, verbose) = (Some(params.threads()), params.verbose);
        let training = training.build(threads)?;
        let validation = validation.map(|view| view.build(threads)).transpose();
        let validation = validation.map_err(|error| hedgerow::Error::Validation(error.into()))?;
        let mut learner = Learner::new(method, task, params).cancel_on(cancel).on_round(|progress| {
            if progress.round.is_multiple_of(verbose) {
                print(progress.to_string());
            }
        });
        if let Some(validation) = &validation {
            learner = learner.validation(validation.dataset());
        }
        if let Some(weak_learner) = &weak_learner {
            learner = learner.weak_learner(weak_learner);
        }
        if let Some(name) = target_name {
            learner = learner.target_name(name);
        }
        learner.fit(training.dataset())
    })?;
    Ok(model.into())
}

/// A linear model that has learned from one more batch. The earlier one, if there is one, is left as it was.
#[pyfunction]
pub fn partial_fit(
    py: Python,
    earlier: Option<&Model>,
    request: Request,
    classes: Option<ColumnInput>,
) -> PyResult<Model> {
    let (task, params, rows) = (task(request.classification), parse_params(request.params)?, request.training.rows());
    let (training, classes) = (request.training.view(), classes.as_ref().map(|labels| labels.view("classes".into())));
    let target_name = request.target_name;
    let model = interrupt::run_rows(py, rows, move |cancel| {
        let threads = Some(params.threads());
        let mut learner = match earlier {
            Some(model) => Online::resume(&model.0, &params)?,
            None => Online::new(task, params),
        };
        if let Some(classes) = classes {
            learner = learner.with_classes(&classes.build(threads)?)?;
        }
        if let Some(name) = target_name {
            learner = learner.target_name(name);
        }
        learner = learner.cancel_on(cancel);
        learner.learn(training.build(threads)?.dataset())?;
        learner.model()
    })?;
    Ok(model.into())
}
