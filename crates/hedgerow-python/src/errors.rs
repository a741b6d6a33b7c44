//! The library's errors as Python's.

use hedgerow::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyTypeError, PyValueError};

pub fn to_python(error: Error) -> PyErr {
    match &error {
        Error::UnknownParameter { .. } => PyTypeError::new_err(error.to_string()),
        Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
        // Given an error number, `OSError` becomes the matching subclass, such as `FileNotFoundError`.
        Error::Io { path, error: cause } => match cause.raw_os_error() {
            Some(number) => PyOSError::new_err((number, cause.kind().to_string(), path.as_os_str().to_owned())),
            None => PyOSError::new_err(error.to_string()),
        },
        _ => PyValueError::new_err(error.to_string()),
    }
}
