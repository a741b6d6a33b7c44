//! The library's errors as Python's.

use hedgerow::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyTypeError, PyValueError};

/// Carries an exception through the library, to be raised again as itself.
pub fn from_python(error: PyErr) -> Error {
    Error::Custom(Box::new(error))
}

pub fn to_python(error: Error) -> PyErr {
    if let Error::Custom(cause) = error {
        return cause.downcast().map_or_else(|other| PyValueError::new_err(other.to_string()), |exception| *exception);
    }
    match &error {
        Error::UnknownParameter { .. } => PyTypeError::new_err(error.to_string()),
        Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
        // Given an error number, `OSError` becomes the matching subclass, such as `FileNotFoundError`.
        Error::Io { path, error: cause } => match cause.raw_os_error() {
            Some(number) => PyOSError::new_err((number, cause.kind().to_string(), path.as_os_str().to_owned())),
            None => PyOSError::new_err(error.to_string()),
        },
        Error::Scratch { .. } => PyOSError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
