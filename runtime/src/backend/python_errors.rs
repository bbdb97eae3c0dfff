//! Our errors as Python's exceptions, and the reverse, so that `?` works on both.

use pyo3::exceptions::{PyException, PyFileNotFoundError, PyOSError, PyTypeError, PyValueError};
use pyo3::{PyErr, Python};

use crate::base::error::{Error, ErrorKind};

/// A `TypeError` for a wrong structure or dtype, an `OSError` for a file, and a `ValueError` for all else.
impl From<Error> for PyErr {
    #[cold]
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let raised = match error.kind() {
            ErrorKind::Structure | ErrorKind::DType => PyTypeError::new_err(message),
            ErrorKind::NotFound => PyFileNotFoundError::new_err(message),
            ErrorKind::Io => PyOSError::new_err(message),
            _ => PyValueError::new_err(message),
        };
        let source = std::error::Error::source(&error);
        let Some(cause) = source.and_then(|source| source.downcast_ref::<Self>()) else {
            return raised;
        };
        Python::attach(|py| {
            // A Ctrl-C is no fault of the value, and `except ValueError` must not catch it.
            if !cause.is_instance_of::<PyException>(py) {
                return cause.clone_ref(py);
            }
            raised.set_cause(py, Some(cause.clone_ref(py)));
            raised
        })
    }
}

/// An error of the kind [`ErrorKind::Other`]. Back in Python, the exception is the cause of the new one.
impl From<PyErr> for Error {
    #[cold]
    fn from(exception: PyErr) -> Self {
        Self::other(exception)
    }
}
