//! A trained model, which `_model.py` wraps.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use hedgerow::table::Field;
use hedgerow::{ColumnId, Dependence, Fitted, Permutation, Predictions, Predictor, Table};
use numpy::ndarray::ArrayView2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};
use serde_json::{Value, json};

use crate::arrays::{self, Matrix, matrix};
use crate::errors::to_python;
use crate::input::{DataInput, TableInput};
use crate::interrupt;
use crate::rows::Server;
use crate::weak::Member;

/// About so many scores of stages are worked out ahead.
const STAGED_VALUES: usize = 1 << 23;

type TreeLine = (usize, String, u64);

#[pyclass(frozen, module = "hedgerow._core")]
pub struct Model(pub hedgerow::Model, Mutex<Option<Predictions>>, PyOnceLock<Vec<Py<PyString>>>);

impl From<hedgerow::Model> for Model {
    fn from(mut model: hedgerow::Model) -> Self {
        let out_of_bag = model.take_out_of_bag();
        Self(model, out_of_bag.into(), PyOnceLock::new())
    }
}

#[pyclass(module = "hedgerow._core")]
#[derive(Default)]
pub struct Stages(hedgerow::Stages);

#[pymethods]
impl Stages {
    #[new]
    fn new() -> Self {
        Self::default()
    }
}

impl Model {
    /// Has `serve` predict a few rows, unless it declines them.
    fn serve<'py>(
        &self,
        py: Python<'py>,
        raw: bool,
        serve: impl FnOnce(&mut Server) -> Option<usize>,
    ) -> PyResult<Option<Matrix<'py>>> {
        let intern = |name| PyString::intern(py, name).unbind();
        let names = self.2.get_or_init(py, || self.0.schema().names().into_iter().flatten().map(intern).collect());
        let mut server = Server { model: &self.0, names, raw, values: Vec::new() };
        let Some(rows @ 1..) = serve(&mut server) else { return Ok(None) };
        let shape = [rows, server.values.len() / rows];
        Ok(ArrayView2::from_shape(shape, &server.values).ok().map(|values| values.to_pyarray(py)))
    }

    /// Works on a table, for about as long as it takes to predict so many rows.
    fn run<T: Send>(
        &self,
        py: Python,
        table: &TableInput,
        rows: usize,
        n_jobs: Option<usize>,
        work: impl FnOnce(Predictor, &Table) -> hedgerow::Result<T> + Send,
    ) -> PyResult<T> {
        let view = table.view();
        interrupt::run_rows(py, rows, |cancel| {
            work(Predictor { model: &self.0, n_jobs, cancel: Some(cancel) }, &view.build(n_jobs)?)
        })
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| hedgerow::Model::load(path)).map(Self::from).map_err(to_python)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| hedgerow::Model::from_bytes(bytes)).map(Self::from).map_err(to_python)
    }

    #[staticmethod]
    fn from_frame(py: Python, bytes: &[u8], members: Vec<Py<PyAny>>) -> PyResult<Self> {
        let members = members.into_iter().map(|member| Arc::new(Member(member)) as Arc<dyn Fitted>).collect();
        py.detach(|| hedgerow::Model::from_frame(bytes, members)).map(Self::from).map_err(to_python)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(to_python)
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.to_bytes()).map_err(to_python)
    }

    fn frame(&self, py: Python) -> Vec<u8> {
        py.detach(|| self.0.frame())
    }

    fn members(&self) -> Vec<&Py<PyAny>> {
        self.0.custom_members().iter().filter_map(Member::object).collect()
    }

    fn take_out_of_bag<'py>(&self, py: Python<'py>) -> PyResult<Option<Matrix<'py>>> {
        let taken = self.1.lock().unwrap_or_else(PoisonError::into_inner).take();
        taken.map(|predictions| matrix(py, predictions)).transpose()
    }

    fn predict_few<'py>(&self, rows: &Bound<'py, PyAny>, raw: bool) -> PyResult<Option<Matrix<'py>>> {
        self.serve(rows.py(), raw, |server| server.serve(rows))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: TableInput,
        raw: bool,
        n_jobs: Option<usize>,
    ) -> PyResult<Matrix<'py>> {
        if let Some(few) = self.serve(py, raw, |server| server.serve_sparse(table.as_sparse()?))? {
            return Ok(few);
        }
        let predict = |predictor: Predictor, table: &Table| {
            if raw { predictor.predict_raw(table) } else { predictor.predict(table) }
        };
        matrix(py, self.run(py, &table, table.rows(), n_jobs, predict)?)
    }

    fn predict_classes<'py>(
        &self,
        py: Python<'py>,
        table: TableInput,
        n_jobs: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(self
            .run(py, &table, table.rows(), n_jobs, |predictor, table| predictor.predict_classes(table))?
            .into_pyarray(py))
    }

    /// Several stages at a time, since the table is built anew for each call.
    fn next_stages<'py>(
        &self,
        py: Python<'py>,
        stages: &mut Stages,
        table: TableInput,
        raw: bool,
        n_jobs: Option<usize>,
    ) -> PyResult<Vec<Matrix<'py>>> {
        let count = (STAGED_VALUES / (table.rows() * self.0.baseline().len()).max(1)).clamp(1, 64);
        let next = self.run(py, &table, table.rows(), n_jobs, |predictor, table| {
            let each = std::iter::from_fn(|| predictor.next_stage(&mut stages.0, table, raw).transpose());
            each.take(count).collect::<hedgerow::Result<Vec<_>>>()
        });
        next?.into_iter().map(|predictions| matrix(py, predictions)).collect()
    }

    fn first_rounds(&self, py: Python, count: usize) -> PyResult<Self> {
        py.detach(|| self.0.first_rounds(count)).map(Self::from).map_err(to_python)
    }

    fn predict_interval<'py>(
        &self,
        py: Python<'py>,
        table: TableInput,
        coverage: f64,
        n_jobs: Option<usize>,
    ) -> PyResult<Matrix<'py>> {
        matrix(
            py,
            self.run(py, &table, table.rows(), n_jobs, |predictor, table| predictor.predict_interval(table, coverage))?,
        )
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        table: TableInput,
        n_jobs: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let leaves = self.run(py, &table, table.rows(), n_jobs, |predictor, table| predictor.apply(table))?;
        leaves.into_pyarray(py).reshape([table.rows(), self.0.tree_count()])
    }

    fn expected_values(&self, py: Python) -> PyResult<Vec<f64>> {
        py.detach(|| self.0.expected_values()).map_err(to_python)
    }

    fn shap<'py>(
        &self,
        py: Python<'py>,
        table: TableInput,
        by_pair: bool,
        n_jobs: Option<usize>,
    ) -> PyResult<Matrix<'py>> {
        let explain = |predictor: Predictor, table: &Table| {
            if by_pair { predictor.shap_interactions(table) } else { predictor.shap_values(table) }
        };
        // A row takes about as long to explain as a hundred take to predict.
        matrix(py, self.run(py, &table, 100 * table.rows(), n_jobs, explain)?)
    }

    fn calibrated(&self, py: Python, data: DataInput, n_jobs: Option<usize>) -> PyResult<Self> {
        let view = data.view();
        let model = interrupt::run(py, None, |cancel, _| {
            Predictor { model: &self.0, n_jobs, cancel: Some(cancel) }.calibrated(view.build(n_jobs)?.dataset())
        });
        model.map(Self::from)
    }

    fn evaluate(
        &self,
        py: Python,
        data: DataInput,
        metrics: Vec<String>,
        n_jobs: Option<usize>,
    ) -> PyResult<Vec<(String, f64)>> {
        let metrics = metrics.iter().map(|name| name.parse()).collect::<Result<Vec<_>, String>>();
        let (view, metrics) = (data.view(), metrics.map_err(PyValueError::new_err)?);
        let scores = interrupt::run(py, None, |cancel, _| {
            Predictor { model: &self.0, n_jobs, cancel: Some(cancel) }.evaluate(view.build(n_jobs)?.dataset(), &metrics)
        })?;
        Ok(scores.into_iter().map(|(metric, value)| (metric.to_string(), value)).collect())
    }

    /// The columns' names, number and roles, and the task, goal, classes, baseline and number of rounds, as JSON.
    fn outline(&self) -> String {
        let (model, fields) = (&self.0, self.0.schema().fields());
        let names: Option<Vec<_>> = fields.iter().map(|field| field.name.as_ref()).collect();
        let columns = json!([names, fields.len(), model.training().names]);
        json!([columns, model.task(), model.goal(), model.classes(), model.baseline(), model.rounds()]).to_string()
    }

    fn schema(&self) -> String {
        let describe = |Field { name, kind, categorical, .. }: &Field| json!([name, kind, categorical]);
        Value::from_iter(self.0.schema().fields().iter().map(describe)).to_string()
    }

    /// How the model was trained, as JSON.
    fn training(&self) -> String {
        json!(self.0.training()).to_string()
    }

    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        arrays::coefficients(py, &self.0)
    }

    fn importances<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.importances().into_pyarray(py)
    }

    fn levels(&self) -> Vec<Vec<Option<&str>>> {
        self.0.levels()
    }

    fn derived_features(&self) -> Vec<String> {
        self.0.derived_features().map(|derived| derived.to_string()).collect()
    }

    fn split_counts(&self) -> Vec<usize> {
        self.0.split_counts()
    }

    fn prediction_names(&self) -> Vec<String> {
        self.0.prediction_names()
    }

    fn permutation_importances<'py>(
        &self,
        py: Python<'py>,
        data: DataInput,
        metric: Option<String>,
        repeats: usize,
        random_state: u64,
        n_jobs: Option<usize>,
    ) -> PyResult<Matrix<'py>> {
        let metric = metric.map(|name| name.parse()).transpose().map_err(PyValueError::new_err::<String>)?;
        let (view, how) = (data.view(), Permutation { columns: None, metric, repeats, random_state });
        let (_, losses) = interrupt::run(py, None, |cancel, _| {
            Predictor { model: &self.0, n_jobs, cancel: Some(cancel) }
                .permutation_importances(view.build(n_jobs)?.dataset(), how)
        })?;
        matrix(py, losses)
    }

    /// The grid as a list, and the means.
    fn partial_dependence<'py>(
        &self,
        py: Python<'py>,
        table: TableInput,
        column: usize,
        points: usize,
        n_jobs: Option<usize>,
    ) -> PyResult<(Bound<'py, PyAny>, Matrix<'py>)> {
        let Dependence { grid, means } =
            self.run(py, &table, points.saturating_mul(table.rows()), n_jobs, |predictor, table| {
                predictor.partial_dependence(table, &ColumnId::Position(column), points)
            })?;
        Ok((arrays::cells(py, grid)?, matrix(py, means)?))
    }

    fn cells<'py>(&self, py: Python<'py>, table: TableInput, column: usize) -> PyResult<Bound<'py, PyAny>> {
        let read = |_: Predictor, table: &Table| self.0.cells(table, &ColumnId::Position(column));
        arrays::cells(py, self.run(py, &table, table.rows(), None, read)?)
    }

    /// The outline, and each line's depth, text and rows.
    fn tree_text(&self, index: usize) -> PyResult<(String, Vec<TreeLine>)> {
        let tree = self.0.tree_text(index).map_err(to_python)?;
        Ok((tree.to_string(), tree.0.into_iter().map(|line| (line.depth, line.text, line.rows)).collect()))
    }

    fn export(&self, py: Python, path: PathBuf, format: &str) -> PyResult<()> {
        py.detach(|| self.0.export(format.parse()?, path)).map_err(to_python)
    }

    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        arrays::nodes(py, &self.0)
    }
}
