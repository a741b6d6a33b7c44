//! Data that comes in several parts: partitions that stay where they are, or batches that go to a temporary file.

use hedgerow::{Batches, Dataset, OwnedDataset, Params, Result};
use pyo3::prelude::*;

use crate::errors::to_python;
use crate::fit::parse_params;
use crate::input::{DataInput, View};

#[pyclass(frozen, module = "hedgerow._core")]
pub struct Spooled(OwnedDataset<'static>);

/// Copies each batch to disk before it asks for the next.
#[pyfunction]
pub fn spool(py: Python, batches: &Bound<PyAny>, params: Vec<(String, String)>) -> PyResult<Spooled> {
    let params = parse_params(params)?;
    let (mut all, threads) = (Batches::new(&params), Some(params.threads()));
    for batch in batches.try_iter()? {
        let batch: DataInput = batch?.extract()?;
        let view = batch.view();
        py.detach(|| all.spool(view.build(threads)?.dataset())).map_err(to_python)?;
        py.check_signals()?;
    }
    all.finish().map(Spooled).map_err(to_python)
}

pub enum PartsInput<'py> {
    Spooled(Py<Spooled>),
    Held(Vec<DataInput<'py>>),
}

impl<'py> FromPyObject<'_, 'py> for PartsInput<'py> {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        given.extract().map(Self::Spooled).or_else(|_| given.extract().map(Self::Held))
    }
}

pub enum Parts<'a> {
    Spooled(&'a OwnedDataset<'static>),
    Held(Vec<OwnedDataset<'a>>),
}

impl PartsInput<'_> {
    pub fn view(&self) -> View<'_, Parts<'_>> {
        match self {
            Self::Spooled(spooled) => View::new(|_| Ok(Parts::Spooled(&spooled.get().0))),
            Self::Held(parts) => {
                let views: Vec<_> = parts.iter().map(DataInput::view).collect();
                View::new(|threads| {
                    views.into_iter().map(|view| view.build(threads)).collect::<Result<_>>().map(Parts::Held)
                })
            }
        }
    }
}

impl Parts<'_> {
    /// Lends `work` all the rows as one dataset.
    pub fn lend<T>(&self, params: &Params, work: impl FnOnce(Result<Dataset>) -> T) -> T {
        let parts = match self {
            Self::Spooled(whole) => return work(Ok(whole.dataset())),
            Self::Held(parts) if parts.len() == 1 => return work(Ok(parts[0].dataset())),
            Self::Held(parts) => parts,
        };
        let mut all = Batches::new(params);
        match parts.iter().try_for_each(|part| all.borrow(part.dataset())).and_then(|()| all.finish()) {
            Ok(all) => work(Ok(all.dataset())),
            Err(error) => work(Err(error)),
        }
    }
}
