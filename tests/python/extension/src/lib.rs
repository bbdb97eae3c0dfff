//! A Python module for the tests beside it, and for `tests/benches/python.py`.

mod types;

#[pyo3::pymodule]
mod extension {
    use std::path::PathBuf;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use extype::arrow::Reader;
    use extype::python::{Checked, Prefetch, Stubs, add_classes};
    use extype::testing::Sampler;
    use extype::{DType, DynTensor, Error, ExtensionType, Field, Pad, Padder, Tensor, tree};
    use pyo3::IntoPyObjectExt;
    use pyo3::prelude::*;

    use crate::types::{Action, Composites, Elements, Nested, Sentence, Statics, Tokens};

    type Object<'py> = Bound<'py, PyAny>;
    type Everything = (Tokens, Elements, Statics, Composites, Nested);

    /// Calls a generic function with the type of this name.
    macro_rules! with_type {
        ($name:expr, $function:ident $arguments:tt) => {
            match $name {
                "Action" => $function::<Action> $arguments,
                "Composites" => $function::<Composites> $arguments,
                "DynTensor" => $function::<DynTensor> $arguments,
                "Elements" => $function::<Elements> $arguments,
                "Nested" => $function::<Nested> $arguments,
                "Statics" => $function::<Statics> $arguments,
                "Tokens" => $function::<Tokens> $arguments,
                other => panic!("no type {other}"),
            }
        };
    }

    #[pyfunction]
    fn sample<'py>(py: Python<'py>, name: &str, seed: u64, torch: bool) -> PyResult<Object<'py>> {
        fn run<T: Field>(py: Python<'_>, seed: u64, torch: bool) -> PyResult<Object<'_>> {
            let value = Checked(Sampler::new(seed).sample::<T>()?);
            if torch {
                value.into_torch(py)
            } else {
                value.into_bound_py_any(py)
            }
        }
        with_type!(name, run(py, seed, torch))
    }

    #[pyfunction]
    fn is_sample(name: &str, seed: u64, object: Object<'_>) -> PyResult<bool> {
        fn run<T: Field + PartialEq>(seed: u64, object: Object<'_>) -> PyResult<bool> {
            Ok(object.extract::<Checked<T>>()?.0 == Sampler::new(seed).sample()?)
        }
        with_type!(name, run(seed, object))
    }

    #[pyfunction]
    fn echo<'py>(name: &str, object: Object<'py>) -> PyResult<Object<'py>> {
        fn run<T: Field>(object: Object<'_>) -> PyResult<Object<'_>> {
            object
                .extract::<Checked<T>>()?
                .into_bound_py_any(object.py())
        }
        with_type!(name, run(object))
    }

    #[pyfunction]
    fn round_trip(tokens: Checked<Tokens>) -> Checked<Tokens> {
        tokens
    }

    #[pyfunction]
    fn torn() -> Checked<Tokens> {
        Checked(Tokens::torn())
    }

    #[pyfunction]
    fn with_a_changed_opaque_field() -> PyResult<Checked<Statics>> {
        let statics: Statics = Sampler::new(0).sample()?;
        Ok(Checked(statics.with_hidden(Duration::from_secs(1))?))
    }

    /// A value that Rust keeps while Python goes on.
    #[pyclass(frozen)]
    struct Kept(Composites, Tokens);

    #[pymethods]
    impl Kept {
        #[new]
        fn new(composites: Checked<Composites>, tokens: Checked<Tokens>) -> Self {
            Self(composites.0, tokens.0)
        }

        fn get<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
            Checked((self.0.clone(), self.1.clone())).into_torch(py)
        }
    }

    /// Tensors whose memory is held in different ways, and the address that each had in Rust.
    #[pyfunction]
    fn with_addresses() -> PyResult<(Checked<Vec<DynTensor>>, Vec<usize>)> {
        let twice = DynTensor::from(Tensor::from([1u8, 2]));
        let tensors = vec![
            Tensor::from(vec![1f32, 2.0]).into(),
            Tensor::from(vec![true, false]).into(),
            DynTensor::zeros(DType::BF16, [2])?,
            DynTensor::from_owner(DType::U8, [2], &b"ab"[..])?,
            twice.clone(),
            twice,
        ];
        let address = |tensor: &DynTensor| tensor.as_bytes().unwrap().as_ptr().addr();
        let addresses = tree::flatten(&tensors)?.iter().map(address).collect();
        Ok((Checked(tensors), addresses))
    }

    static RUNNING: AtomicUsize = AtomicUsize::new(0);

    struct Running;

    impl Drop for Running {
        fn drop(&mut self) {
            RUNNING.fetch_sub(1, Ordering::SeqCst);
        }
    }

    /// How many iterators of `steps` have not been dropped.
    #[pyfunction]
    fn running() -> usize {
        RUNNING.load(Ordering::SeqCst)
    }

    /// Does each step, and with `repeats` starts again. A step gives its position unless it fails.
    #[pyfunction]
    #[pyo3(signature = (steps, repeats = false))]
    fn steps(steps: Vec<String>, repeats: bool) -> PyResult<Prefetch> {
        RUNNING.fetch_add(1, Ordering::SeqCst);
        let (running, count) = (Running, if repeats { usize::MAX } else { steps.len() });
        let values = (0..count).map(move |position| {
            let _ = &running;
            match steps[position % steps.len()].as_str() {
                "fail" => return Err(Error::other("a bad row")),
                "panic" => panic!("a bug at {position}"),
                "hang" => std::thread::sleep(Duration::from_secs(3600)),
                _ => {}
            }
            Ok(position)
        });
        Ok(Prefetch::new(values, 2)?)
    }

    /// One worker's share of the numbers below `count`.
    #[pyfunction]
    fn share(count: usize, worker: usize, workers: usize) -> PyResult<Prefetch> {
        Ok(Prefetch::new((worker..count).step_by(workers).map(Ok), 2)?.sharded())
    }

    /// Shuffled batches of 32 rows, each with its mask.
    #[pyfunction]
    fn load(path: PathBuf, torch: bool) -> PyResult<Prefetch> {
        let reader = Reader::<Sentence>::open(path)?
            .shuffle(10_000, 7)
            .batch_size(32);
        let batches = reader.padded(Padder::new().pad("seq", Pad::right()))?;
        let masked = batches.map(|padded| {
            let (batch, padding) = padded?;
            Ok((batch.into_fields().ids, padding.mask_along("seq")?))
        });
        let batches = Prefetch::new(masked, 64)?;
        Ok(if torch { batches.torch() } else { batches })
    }

    #[pyfunction]
    fn stubs(torch: bool) -> PyResult<String> {
        let stubs = if torch {
            Stubs::new().torch()
        } else {
            Stubs::new()
        };
        Ok(stubs.to_pyi::<Everything>()?)
    }

    #[pyfunction]
    fn stubs_with_a_name_twice() -> PyResult<String> {
        #[derive(Clone, ExtensionType)]
        #[extype(name = "other.Tokens")]
        struct Other(u8);
        Ok(Stubs::new().to_pyi::<(Tokens, Other)>()?)
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        add_classes::<Everything>(module)
    }
}
