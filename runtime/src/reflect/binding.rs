//! Building a value from a list of named tensors, as a checkpoint or a model has them.

use std::fmt;
use std::fs::File;
use std::marker::PhantomData;

use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::Field;
use crate::named::{self, Loader};
use crate::spec::TensorSpec;
use crate::tensor::{DynTensor, FileRange, element_count, read_ranges};
use crate::text::brief;

/// A type matched to a list of named tensors, by the rules of [`tree::from_named`](crate::tree::from_named).
///
/// Matching needs only names, dtypes and shapes, so it comes before anything is read or run. One binding
/// builds any number of values.
///
/// ```
/// use extype::reflect::Binding;
/// use extype::{DType, DynTensor, Loader, Tensor, TensorSpec};
///
/// let listed = ["0", "1", "steps"].map(|name| TensorSpec::new(DType::F32, [2]).with_name(name));
/// let binding = Binding::<Vec<Tensor<f32>>>::new(&listed, &Loader::new().ignore_unused())?;
/// assert_eq!(binding.used(), [0, 1]);
/// assert_eq!(binding.build(|_position| DynTensor::zeros(DType::F32, [2]))?.len(), 2);
/// # Ok::<(), extype::Error>(())
/// ```
pub struct Binding<T> {
    inner: named::Binding,
    listed: Vec<TensorSpec>,
    of: PhantomData<fn() -> T>,
}

impl<T: Field> Binding<T> {
    /// Matches `T` to the named specs, with the loader's options. A dtype or a size may be left open, and
    /// a spec that is optional need not be used.
    ///
    /// # Errors
    ///
    /// One error lists all that is missing, unused or mismatched.
    pub fn new(listed: &[TensorSpec], options: &Loader) -> Result<Self> {
        let mut inner = options.binder(None).bind(T::__describe(), listed)?;
        inner.used.sort_unstable();
        Ok(Self { inner, listed: listed.to_vec(), of: PhantomData })
    }

    /// The positions in the list of the tensors that a value takes, ascending.
    pub fn used(&self) -> &[usize] {
        &self.inner.used
    }

    /// Those of them whose memory the value keeps, ascending. Read these together, with [`read_tensors`].
    /// The others are converted, so read each alone when it is asked for.
    pub fn kept(&self) -> Vec<usize> {
        let mut kept = self.inner.shared_slots();
        kept.sort_unstable();
        kept
    }

    /// Makes a value, and runs its type's checks. `read` gives the tensor at a position in the list, and is
    /// asked once for each that is used.
    ///
    /// # Errors
    ///
    /// With the path: the error of `read`, a tensor that does not have its listed dtype and sizes, or a
    /// check that fails.
    pub fn build(&self, mut read: impl FnMut(usize) -> Result<DynTensor>) -> Result<T> {
        self.inner.build(&mut |position| {
            let tensor = read(position)?;
            self.listed[position].check_sizes(&tensor)?;
            Ok(tensor)
        })
    }
}

impl<T> fmt::Debug for Binding<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binding").field("used", &self.inner.used).finish_non_exhaustive()
    }
}

/// Reads tensors whose elements lie in a file, row-major and in this machine's byte order. Each is given by
/// its offset, and a spec with its dtype and all its sizes.
///
/// They are read straight into one buffer, which they share. A large one is filled by several threads.
///
/// # Errors
///
/// If a spec is not fully known or is of strings, a tensor does not lie inside the file, a bool is neither
/// 0 nor 1, or the read fails. Nothing is allocated for a tensor that the file does not hold.
pub fn read_tensors(file: &File, tensors: &[(u64, TensorSpec)]) -> Result<Vec<DynTensor>> {
    let file_size = file.metadata()?.len();
    let ranges =
        tensors.iter().map(|(offset, spec)| range_of(*offset, spec, file_size).map_err(naming(spec)));
    let bytes = read_ranges(file, &ranges.collect::<Result<Vec<_>>>()?)?;
    let typed = bytes.iter().zip(tensors).map(|(bytes, (_, spec))| typed(bytes, spec).map_err(naming(spec)));
    typed.collect()
}

fn naming(spec: &TensorSpec) -> impl Fn(Error) -> Error {
    |error| match spec.name() {
        "" => error,
        name => error.context(format_args!("tensor `{}`", brief(name))),
    }
}

fn layout_of(spec: &TensorSpec) -> Result<(DType, &[usize])> {
    let fixed = spec.dtype.filter(|dtype| dtype.size_in_bytes().is_some()).zip(spec.shape.as_fully_defined());
    fixed.ok_or_else(|| Error::mismatch(ErrorKind::Invalid, "a dtype of fixed size and every dim", spec))
}

fn range_of(start: u64, spec: &TensorSpec, file_size: u64) -> Result<FileRange> {
    let (dtype, dims) = layout_of(spec)?;
    let len = element_count(dims)? as u128 * dtype.stride() as u128;
    let end = u128::from(start) + len;
    if end > file_size.into() {
        bail!(Format, "the file is truncated: expected at least {end} bytes, found {file_size}");
    }
    // Too many bytes for this machine are refused by the allocator.
    Ok(FileRange { start, len: len.try_into().unwrap_or(usize::MAX), alignment: dtype.stride() })
}

fn typed(bytes: &DynTensor, spec: &TensorSpec) -> Result<DynTensor> {
    let (dtype, dims) = layout_of(spec)?;
    // Only a bool can be wrong by now, and that is the file's fault.
    bytes.reinterpret(dtype, dims).map_err(|error| error.with_kind(ErrorKind::Format))
}
