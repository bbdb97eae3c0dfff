//! A value to its tensors, and back with its spec.

use super::from_spec::{LeafSupply, build_from_spec};
use crate::base::error::{Error, ErrorKind, Result};
use crate::field::{Field, TypeSpec};
use crate::spec::{AnySpec, Layout, TensorSpec};
use crate::tensor::DynTensor;

/// The tensors of a value: fields as declared, sequences by position, maps by key.
///
/// Our own tensors are shared, not copied. A ragged or sparse tensor gives each of its parts.
///
/// ```
/// use extype::{Tensor, spec_of, tree};
///
/// let value = (Tensor::from([1, 2]), "label".to_string(), vec![Tensor::scalar(0.5f32)]);
/// let tensors = tree::flatten(&value)?;
/// assert_eq!(tensors.len(), 2);
/// assert_eq!(value, tree::unflatten(&spec_of(&value), tensors)?);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If a foreign leaf cannot be copied to the host.
pub fn flatten<T: Field>(value: &T) -> Result<Vec<DynTensor>> {
    value.__erased().tensors()
}

/// Undoes [`flatten`]: the spec gives the structure and the statics, and may leave shapes open.
///
/// # Errors
///
/// If the number of tensors is wrong, one does not fit the spec, the type's checks fail, or the spec
/// leaves open a length, a key, a variant, or a static that has no default.
pub fn unflatten<T: Field>(
    spec: &impl TypeSpec,
    tensors: impl IntoIterator<Item = DynTensor>,
) -> Result<T> {
    let spec = spec.__as_any();
    let mut supply = GivenTensors {
        tensors: tensors.into_iter(),
        spec: &spec,
        taken: 0,
        needs_full_check: false,
    };
    let mut built = build_from_spec::<T>(&spec, &mut supply);
    // Not `?`, which would move the whole value twice more.
    if let Ok(value) = &built
        && let Err(error) = supply.finish(value)
    {
        built = Err(error);
    }
    built
}

/// The tensors that [`unflatten`] was given.
struct GivenTensors<'a, I> {
    tensors: I,
    spec: &'a AnySpec,
    taken: usize,
    /// Whether a leaf's spec says something that the leaf alone cannot be held to.
    needs_full_check: bool,
}

impl<I: Iterator<Item = DynTensor>> GivenTensors<'_, I> {
    #[inline(always)]
    fn next(&mut self) -> Result<DynTensor> {
        let Some(tensor) = self.tensors.next() else {
            return Err(wrong_count(self.spec, self.taken));
        };
        self.taken += 1;
        Ok(tensor)
    }

    #[inline]
    fn finish(&mut self, value: &impl Field) -> Result<()> {
        if self.tensors.next().is_some() {
            // The iterator may never end.
            let others = self.tensors.by_ref().take(1 << 20).count();
            return Err(wrong_count(self.spec, self.taken + 1 + others));
        }
        if self.needs_full_check {
            self.spec.check_node(value.__node())?;
        }
        Ok(())
    }
}

impl<I: Iterator<Item = DynTensor>> LeafSupply for GivenTensors<'_, I> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense(&mut self, expected: &TensorSpec) -> Result<DynTensor> {
        self.needs_full_check |= expected.shape.has_names();
        let tensor = self.next()?;
        expected.check_sizes(&tensor)?;
        Ok(tensor)
    }

    fn parts(&mut self, layout: Layout, expected: &TensorSpec) -> Result<Vec<DynTensor>> {
        self.needs_full_check = true;
        layout.parts(expected).iter().map(|_| self.next()).collect()
    }
}

#[cold]
fn wrong_count(spec: &AnySpec, found: usize) -> Error {
    Error::mismatch(
        ErrorKind::Structure,
        format_args!("{} tensors", spec.list_tensors().len()),
        found,
    )
}
