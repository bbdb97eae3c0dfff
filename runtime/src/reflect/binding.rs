//! Building a value from a list of named tensors, as a checkpoint or a model has them.

use std::fmt;
use std::marker::PhantomData;

use crate::base::error::Result;
use crate::field::Field;
use crate::load::{Content, Entry, KeyList, Loader, MatchPurpose, Matched};
use crate::tensor::DynTensor;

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
    inner: Matched,
    listed: Vec<Entry>,
    used: Vec<usize>,
    of: PhantomData<fn() -> T>,
}

impl<T: Field> Binding<T> {
    /// Matches `T` to named [`TensorSpec`](crate::TensorSpec)s or to a file's [`Entry`]s, with the loader's
    /// options. A dtype or a size may be left open, and a spec that is optional need not be used.
    ///
    /// # Errors
    ///
    /// One error lists all that is missing, unused or mismatched.
    pub fn new(listed: &[impl Clone + Into<Entry>], options: &Loader) -> Result<Self> {
        let listed: Vec<Entry> = listed.iter().cloned().map(Into::into).collect();
        let inner = options.match_type(
            T::__describe(),
            KeyList::of_file(&listed, None)?,
            MatchPurpose::Named,
        )?;
        let mut used = inner.used.clone();
        used.retain(|&position| !matches!(listed[position].content, Content::Scalar(_)));
        Ok(Self {
            inner,
            listed,
            used,
            of: PhantomData,
        })
    }

    /// The positions in the list of the tensors that must be read, ascending.
    pub fn used(&self) -> &[usize] {
        &self.used
    }

    /// Those of them whose memory the value keeps, ascending. Read these together, with
    /// [`Input::tensors`](super::Input::tensors).
    /// The others are converted, so read each alone when it is asked for.
    pub fn kept(&self) -> Vec<usize> {
        let mut kept = self.inner.kept();
        kept.retain(|position| self.used.binary_search(position).is_ok());
        kept
    }

    /// Makes a value, and runs its type's checks. `read` gives the tensor at a position in the list, and is
    /// asked once for each that is used. A tied one is asked for once for each type that it becomes.
    ///
    /// # Errors
    ///
    /// With the path: the error of `read`, a tensor that does not have its listed dtype and sizes, or a
    /// check that fails.
    pub fn build(&self, mut read: impl FnMut(usize) -> Result<DynTensor>) -> Result<T> {
        self.inner
            .build(&mut |position| match &self.listed[position].content {
                Content::Scalar(value) => Ok(value.clone()),
                Content::Tensor(spec) => {
                    read(position).and_then(|tensor| spec.check_sizes(&tensor).map(|()| tensor))
                }
                _ => read(position),
            })
    }
}

impl<T> fmt::Debug for Binding<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binding")
            .field("used", &self.used)
            .finish_non_exhaustive()
    }
}
