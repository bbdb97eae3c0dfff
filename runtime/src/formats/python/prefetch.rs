//! A Rust iterator that runs ahead of Python on a thread of its own.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use extype::{Field, Result};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::arrays::{ArrayLibrary, imported};
use super::write::Outgoing;

/// How long Python waits before it looks for a Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(20);

/// A Python iterator over the values of a Rust iterator, which runs ahead on a thread, without the GIL.
///
/// Each value arrives as a [`Checked`](super::Checked) result does. An error is raised in the place of its value, and
/// the next `next` goes on. A panic raises a `RuntimeError`, and ends the iterator. Once Python drops it, the thread
/// stops after the value that it is working on. A forked child has no such thread, so `next` raises there. It also
/// raises in one of several workers of an `IterableDataset`, unless it is [`sharded`](Self::sharded).
///
/// ```
/// use extype::Tensor;
/// use extype::python::Prefetch;
/// use pyo3::prelude::*;
///
/// #[pyfunction]
/// fn squares(count: i64) -> PyResult<Prefetch> {
///     Ok(Prefetch::new((0..count).map(|n| Ok(Tensor::scalar(n * n))), 8)?.torch())
/// }
/// ```
#[pyclass(frozen, module = "extype")]
#[derive(Debug)]
pub struct Prefetch {
    ready: ManuallyDrop<Mutex<Receiver<Fetched>>>,
    library: ArrayLibrary,
    process: u32,
    /// Set once no other worker can be giving the same values.
    is_unique: OnceLock<()>,
}

enum Fetched {
    Value(Result<Outgoing>),
    Panic(Box<dyn Any + Send>),
}

impl Prefetch {
    /// Starts the thread, which keeps up to `ahead` values ready.
    ///
    /// # Errors
    ///
    /// If the system gives no thread.
    pub fn new<T: Field>(
        values: impl IntoIterator<Item = Result<T>> + Send + 'static,
        ahead: u16,
    ) -> Result<Self> {
        let (sender, ready) = sync_channel(ahead.into());
        let work = move || {
            let send = |value: Result<T>| sender.send(Fetched::Value(value.and_then(Outgoing::of)));
            let run = || values.into_iter().map(send).all(|sent| sent.is_ok());
            if let Err(panic) = catch_unwind(AssertUnwindSafe(run)) {
                // It fails only if no one is listening.
                let _ = sender.send(Fetched::Panic(panic));
            }
        };
        std::thread::Builder::new()
            .name("extype prefetch".into())
            .spawn(work)?;
        Ok(Self {
            ready: ManuallyDrop::new(Mutex::new(ready)),
            library: ArrayLibrary::NumPy,
            process: std::process::id(),
            is_unique: OnceLock::new(),
        })
    }

    /// Gives PyTorch's tensors in place of NumPy's arrays.
    #[must_use]
    pub fn torch(mut self) -> Self {
        self.library = ArrayLibrary::Torch;
        self
    }

    /// Says that the values are one worker's share, such as those of a reader's `shard`. Python has this method too.
    #[must_use]
    pub fn sharded(mut self) -> Self {
        self.is_unique = ().into();
        self
    }

    /// Each worker of a `DataLoader` runs the whole of an `IterableDataset`, so an epoch would repeat every row.
    fn refuse_repeats(&self, py: Python<'_>) -> PyResult<()> {
        if self.is_unique.get().is_some() {
            return Ok(());
        }
        if let Some(data) = imported(py, "torch.utils.data")?
            && let Some(worker) = data
                .call_method0("get_worker_info")?
                .extract::<Option<Bound<'_, PyAny>>>()?
            && let workers @ 2.. = worker.getattr("num_workers")?.extract::<usize>()?
            && worker
                .getattr("dataset")?
                .is_instance(&data.getattr("IterableDataset")?)?
        {
            return Err(PyRuntimeError::new_err(format!(
                "each of {workers} workers may give the same values; use `num_workers=0`, or give each its own \
                 share by `get_worker_info()`, and call `sharded()` on this iterator"
            )));
        }
        self.is_unique.get_or_init(|| ());
        Ok(())
    }

    /// `None` at the end.
    fn wait(&self, py: Python<'_>) -> PyResult<Option<Fetched>> {
        // Letting go of the GIL can mean a long wait to get it back.
        if let Some(fetched) = self
            .ready
            .try_lock()
            .ok()
            .and_then(|ready| ready.try_recv().ok())
        {
            return Ok(Some(fetched));
        }
        let lock = || self.ready.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            match py.detach(|| lock().recv_timeout(PATIENCE)) {
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                received => return Ok(received.ok()),
            }
        }
    }
}

#[pymethods]
impl Prefetch {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(name = "sharded")]
    fn sharded_in_python(this: Py<Self>) -> Py<Self> {
        this.get().is_unique.get_or_init(|| ());
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err(
                "this iterator was made before a fork, and its thread is in the parent; make it in the child, \
                 such as in a data set's `__iter__`",
            ));
        }
        self.refuse_repeats(py)?;
        // A loop in C, such as `list(..)`, never looks for a Ctrl-C by itself.
        py.check_signals()?;
        match self.wait(py)? {
            None => Ok(None),
            Some(Fetched::Value(value)) => value?.into_object(py, self.library).map(Some),
            Some(Fetched::Panic(panic)) => {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let message = formatted
                    .or(panic.downcast_ref().copied())
                    .unwrap_or("no message");
                Err(PyRuntimeError::new_err(format!(
                    "the Rust iterator panicked: {message}"
                )))
            }
        }
    }
}

impl Drop for Prefetch {
    fn drop(&mut self) {
        // In a forked child, the parent's thread may seem to hold the channel's lock for ever.
        if self.process == std::process::id() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.ready) };
        }
    }
}
