//! The compiled part of the Python package. `python/hedgerow/_core.pyi` gives its signatures.

mod errors;
mod input;
mod interrupt;
mod model;

use std::ffi::OsString;

use hedgerow::{GradientBoosting, Params, Task};
use pyo3::prelude::*;
use serde_json::Value;

use errors::to_python;
use input::DataInput;
use model::Model;

/// Parameters from their names and JSON values. What is not JSON, such as NaN, is refused as the text that it is.
fn parse_params(given: Vec<(String, String)>) -> PyResult<Params> {
    let mut params = Params::default();
    for (name, json) in given {
        params.set(&name, &serde_json::from_str(&json).unwrap_or(Value::String(json))).map_err(to_python)?;
    }
    Ok(params)
}

/// Checks parameters, and returns the number of threads that they ask for.
#[pyfunction]
fn check_params(params: Vec<(String, String)>) -> PyResult<usize> {
    Ok(parse_params(params)?.threads())
}

/// Every parameter's specification, as JSON.
#[pyfunction]
fn param_specs() -> String {
    serde_json::json!(Params::specs()).to_string()
}

#[pyfunction]
fn fit(
    py: Python,
    classification: bool,
    params: Vec<(String, String)>,
    training: DataInput,
    validation: Option<DataInput>,
    target_name: Option<String>,
) -> PyResult<Model> {
    let (task, params) = (if classification { Task::Classification } else { Task::Regression }, parse_params(params)?);
    let (training, validation) = (training.view(), validation.as_ref().map(DataInput::view));
    let model = interrupt::run(py, move |cancel, print| {
        let (threads, verbose) = (Some(params.threads()), params.verbose);
        let training = training.build(threads)?;
        let validation = validation.map(|view| view.build(threads)).transpose();
        let validation = validation.map_err(|error| hedgerow::Error::Validation(error.into()))?;
        let mut learner = GradientBoosting::new(task, params).cancel_on(cancel).on_round(|progress| {
            if progress.round.is_multiple_of(verbose) {
                print(progress.to_string());
            }
        });
        if let Some(validation) = &validation {
            learner = learner.validation(validation.dataset());
        }
        if let Some(name) = target_name {
            learner = learner.target_name(name);
        }
        learner.fit(training.dataset())
    })?;
    Ok(Model(model))
}

/// Runs the `hedgerow` command and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| hedgerow_cli::run(arguments))
}

#[pyfunction]
fn instruction_set() -> &'static str {
    hedgerow::instruction_set()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{Model, check_params, command, fit, instruction_set, param_specs};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
