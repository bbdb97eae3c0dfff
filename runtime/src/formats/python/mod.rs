//! Values to and from Python, through [pyo3](https://docs.rs/pyo3). `docs/python.md` gives the form of each field.
//!
//! Python can never change a checked value: what comes in is copied, and what goes out is either memory that
//! nothing else shares, or a copy.

mod arrays;
mod classes;
mod prefetch;
mod read;
mod statics;
mod stubs;
mod write;

use extype::Field;
use extype::reflect::Type;
use pyo3::prelude::*;

use self::arrays::ArrayLibrary;
pub use self::classes::add_classes;
pub use self::prefetch::Prefetch;
pub use self::stubs::Stubs;
use self::write::Outgoing;

/// An argument or a result of a `#[pyfunction]`, checked as it crosses.
///
/// As an argument it takes a dict, a dataclass, a named tuple or a TensorDict of arrays, and a fault raises a
/// `TypeError` or a `ValueError` with its path. As a result it is a frozen dataclass of NumPy arrays.
///
/// ```
/// use extype::python::Checked;
/// use extype::{Tensor, batch};
/// use pyo3::prelude::*;
///
/// #[pyfunction]
/// fn stack(items: Checked<Vec<Tensor<f32>>>) -> PyResult<Checked<Tensor<f32>>> {
///     Ok(Checked(batch::stack(&items.0)?))
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Checked<T>(pub T);

impl<T: Field> Checked<T> {
    /// The value with PyTorch's tensors in place of NumPy's arrays. Tensors of strings stay NumPy's.
    ///
    /// # Errors
    ///
    /// As for a result: if the value fails its checks, or holds what Python cannot, such as an opaque field that is
    /// not at its `default`. Also if PyTorch is not installed.
    pub fn into_torch(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Outgoing::of(self.0)?.into_object(py, ArrayLibrary::Torch)
    }
}

impl<'py, T: Field> FromPyObject<'_, 'py> for Checked<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(read::draft(&object, Type::of::<T>(), 1)?.build()?))
    }
}

impl<'py, T: Field> IntoPyObject<'py> for Checked<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Outgoing::of(self.0)?.into_object(py, ArrayLibrary::NumPy)
    }
}
