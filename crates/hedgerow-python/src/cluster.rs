//! Lets the core reach the other workers and the client, through the objects that `_link.py` makes.

use std::path::Path;

use hedgerow::{Collective, Model, Result, RowNumbers, Vault};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::from_python;

#[derive(FromPyObject)]
pub struct Link {
    rank: usize,
    size: usize,
    send: Py<PyAny>,
    receive: Py<PyAny>,
}

impl Collective for Link {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn send(&self, to: usize, message: &[u8]) -> Result<()> {
        Python::attach(|py| self.send.call1(py, (to, message)).map(drop)).map_err(from_python)
    }

    fn receive(&self, from: usize, read: &mut dyn FnMut(&[u8])) -> Result<()> {
        let receive = |py: Python| {
            read(self.receive.bind(py).call1((from,))?.extract::<PyReadonlyArray1<u8>>()?.as_slice()?);
            Ok(())
        };
        Python::attach(receive).map_err(from_python)
    }
}

/// It keeps checkpoints, and hears of progress.
#[derive(FromPyObject)]
pub struct Client {
    load: Py<PyAny>,
    save: Py<PyAny>,
    pub hear: Py<PyAny>,
}

impl Vault for Client {
    fn load(&self, path: &Path) -> Result<Option<Model>> {
        let load = |py: Python| Ok(self.load.bind(py).call1((path.as_os_str(),))?.extract()?);
        let bytes: PyBackedBytes = Python::attach(load).map_err(from_python)?;
        (!bytes.is_empty()).then(|| Model::from_bytes(&bytes)).transpose()
    }

    fn save(&self, path: &Path, model: &Model) -> Result<()> {
        let bytes = model.to_bytes()?;
        Python::attach(|py| self.save.call1(py, (path.as_os_str(), &bytes[..])).map(drop)).map_err(from_python)
    }
}

/// One worker's place in a fit.
#[derive(FromPyObject)]
pub struct Seat {
    pub link: Link,
    pub client: Client,
    #[pyo3(from_py_with = row_numbers)]
    pub numbers: RowNumbers,
}

fn row_numbers(pair: &Bound<PyAny>) -> PyResult<RowNumbers> {
    let (training, validation): (PyReadonlyArray1<u32>, PyReadonlyArray1<u32>) = pair.extract()?;
    Ok(RowNumbers { training: training.as_array().to_vec(), validation: validation.as_array().to_vec() })
}
