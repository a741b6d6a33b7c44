//! Training, and the parameters that steer it.

use std::sync::Arc;

use hedgerow::{ColumnNames, Dataset, Error, Folds, Learner, Method, Online, Params, RateSchedule, Task};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use serde_json::Value;

use crate::arrays::{Matrix, matrix};
use crate::cluster::Seat;
use crate::errors::to_python;
use crate::input::{ColumnInput, DataInput};
use crate::model::Model;
use crate::parts::PartsInput;
use crate::{hooks, interrupt, weak};

/// Parameters from their names and JSON values. What is not JSON, such as NaN, is refused as the text that it is.
pub fn parse_params(given: Vec<(String, String)>) -> PyResult<Params> {
    let mut params = Params::default();
    for (name, json) in given {
        params.set(&name, &serde_json::from_str(&json).unwrap_or(Value::String(json))).map_err(to_python)?;
    }
    Ok(params)
}

fn parse_method(name: String) -> PyResult<Method> {
    serde_json::from_value(name.into()).map_err(|error| PyValueError::new_err(error.to_string()))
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
pub struct Request {
    method: String,
    task: String,
    params: Vec<(String, String)>,
    target_names: Vec<String>,
    offset_names: Vec<String>,
    query_name: Option<String>,
}

impl Request {
    fn parse(&self) -> PyResult<(Method, Task, Params, ColumnNames)> {
        let task = serde_json::from_value(self.task.clone().into())
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        let names = ColumnNames {
            targets: self.target_names.clone(),
            offsets: self.offset_names.clone(),
            queries: self.query_name.clone(),
        };
        Ok((parse_method(self.method.clone())?, task, parse_params(self.params.clone())?, names))
    }
}

/// The parameters that are Python's objects.
#[derive(FromPyObject)]
pub struct Hooks {
    weak_learner: Option<weak::Learner>,
    loss: Option<hooks::Loss>,
    metric: Option<hooks::Metric>,
    schedule: Option<Py<PyAny>>,
    callback: Option<Py<PyAny>>,
    init: Option<Py<Model>>,
    warm_start: Option<Py<Model>>,
}

impl Hooks {
    /// Lends `work` a learner that calls them.
    fn with_learner<T>(&self, request: (Method, Task, Params, ColumnNames), work: impl FnOnce(Learner) -> T) -> T {
        let (method, task, params, names) = request;
        let schedule = self.schedule.as_ref().map(|schedule| |round| hooks::rate(schedule, round));
        let mut learner = Learner::new(method, task, params).column_names(names);
        learner = self.weak_learner.iter().fold(learner, |learner, weak| learner.weak_learner(weak));
        learner = self.loss.iter().fold(learner, |learner, loss| learner.loss(loss));
        learner = self.metric.iter().fold(learner, |learner, metric| learner.metric(metric));
        learner = schedule.iter().fold(learner, |learner, schedule: &_| learner.schedule(schedule as &RateSchedule));
        learner = self
            .callback
            .iter()
            .fold(learner, |learner, callback| learner.stop_when(|progress| hooks::is_enough(callback, progress)));
        learner = self.init.iter().fold(learner, |learner, model| learner.init(&model.get().0));
        work(self.warm_start.iter().fold(learner, |learner, model| learner.warm_start(&model.get().0)))
    }
}

#[pyfunction]
pub fn fit(
    py: Python,
    request: Request,
    hooks: Hooks,
    training: PartsInput,
    validation: Option<PartsInput>,
    seat: Option<Seat>,
) -> PyResult<Model> {
    let (parsed, training, validation) = (request.parse()?, training.view(), validation.as_ref().map(PartsInput::view));
    let (among, client) = seat.map(|Seat { link, client, numbers }| ((Arc::new(link), numbers), client)).unzip();
    let model = interrupt::run(py, client.as_ref().map(|client| &client.hear), |cancel, print| {
        let (params, blame) = (&parsed.2.clone(), |error: Error| Error::Validation(error.into()));
        let training = training.build(Some(params.threads()))?;
        let validation = validation.map(|view| view.build(Some(params.threads()))).transpose().map_err(blame)?;
        let fit = |training: Dataset, validation: Option<Dataset>| {
            hooks.with_learner(parsed, |learner| {
                let learner = learner.cancel_on(cancel).on_round(|progress| {
                    if progress.round.is_multiple_of(params.verbose) {
                        print(progress.to_string());
                    }
                });
                let learner = client.iter().fold(learner, |learner, client| learner.vault(client));
                let learner = validation.into_iter().fold(learner, Learner::validation);
                match among {
                    Some((link, numbers)) => learner.fit_among(link, training, numbers),
                    None => learner.fit(training),
                }
            })
        };
        training.lend(params, |training| match &validation {
            Some(parts) => parts.lend(params, |validation| fit(training?, Some(validation.map_err(blame)?))),
            None => fit(training?, None),
        })
    })?;
    Ok(model.into())
}

#[derive(FromPyObject)]
pub enum FoldsInput<'py> {
    Count(usize),
    Given(ColumnInput<'py>),
}

/// Each fold's model, rows and scores; every row's predictions; and each metric's mean and standard deviation.
type Validated<'py> =
    (Vec<(Model, Bound<'py, PyArray1<usize>>, Vec<(String, f64)>)>, Matrix<'py>, Vec<(String, f64, f64)>);

#[pyfunction]
pub fn cross_validate<'py>(
    py: Python<'py>,
    request: Request,
    hooks: Hooks,
    training: DataInput,
    folds: FoldsInput,
) -> PyResult<Validated<'py>> {
    let (parsed, training) = (request.parse()?, training.view());
    let (count, given) = match &folds {
        FoldsInput::Count(count) => (*count, None),
        FoldsInput::Given(folds) => (0, Some(folds.view("folds".into()))),
    };
    let found = interrupt::run(py, None, |cancel, _| {
        let threads = Some(parsed.2.threads());
        let (training, given) = (training.build(threads)?, given.map(|view| view.build(threads)).transpose()?);
        let folds = given.as_ref().map_or(Folds::Count(count), Folds::Given);
        hooks.with_learner(parsed, |learner| learner.cancel_on(cancel).cross_validate(training.dataset(), folds))
    })?;
    let summary =
        found.summary().into_iter().map(|(name, mean, deviation)| (name.to_owned(), mean, deviation)).collect();
    let folds = found.folds.into_iter().map(|fold| (fold.model.into(), fold.rows.into_pyarray(py), fold.scores));
    Ok((folds.collect(), matrix(py, found.predictions)?, summary))
}

/// A linear model that has learned from one more batch. The earlier one, if there is one, is left as it was.
#[pyfunction]
pub fn partial_fit(
    py: Python,
    earlier: Option<&Model>,
    request: Request,
    training: DataInput,
    classes: Option<ColumnInput>,
) -> PyResult<Model> {
    let ((_, task, params, names), rows) = (request.parse()?, training.rows());
    let (training, classes) = (training.view(), classes.as_ref().map(|labels| labels.view("classes".into())));
    let model = interrupt::run_rows(py, rows, move |cancel| {
        let threads = Some(params.threads());
        let mut learner = match earlier {
            Some(model) => Online::resume(&model.0, &params)?,
            None => Online::new(task, params).column_names(names),
        };
        if let Some(classes) = classes {
            learner = learner.with_classes(&classes.build(threads)?)?;
        }
        learner = learner.cancel_on(cancel);
        learner.learn(training.build(threads)?.dataset())?;
        learner.model()
    })?;
    Ok(model.into())
}
