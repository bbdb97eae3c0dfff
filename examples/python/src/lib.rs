//! A Python module with a Parquet loader and a collator for PyTorch.
#![cfg(feature = "python")]

mod review;

#[pyo3::pymodule]
mod reviews {
    use extype::arrow::Reader;
    use extype::python::{Checked, Prefetch, Stubs, add_classes};
    use pyo3::prelude::*;

    use crate::review::{Review, padder};

    /// One epoch of shuffled, padded batches.
    #[pyfunction]
    fn load(path: std::path::PathBuf, batch_size: usize, seed: u64) -> PyResult<Prefetch> {
        let reader = Reader::<Review>::open(path)?.shuffle(10_000, seed);
        let batches = reader.batch_size(batch_size).padded(padder())?;
        Ok(Prefetch::new(batches.map(|padded| Ok(padded?.0)), 64)?.torch())
    }

    /// A `collate_fn` that checks each sample.
    #[pyfunction]
    fn collate(py: Python<'_>, samples: Checked<Vec<Review>>) -> PyResult<Bound<'_, PyAny>> {
        Checked(padder().stack(&samples.0)?.0).into_torch(py)
    }

    /// The classes of `reviews.pyi`.
    #[pyfunction]
    fn stubs() -> PyResult<String> {
        Ok(Stubs::new().torch().to_pyi::<Review>()?)
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        add_classes::<Review>(module)
    }
}
