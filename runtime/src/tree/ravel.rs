//! All leaves of one type as a single vector, and back.

use super::leaves::leaves_with_paths;
use super::map::try_map;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::path::Path;
use crate::field::{Field, Leaf, TypedLeaf, from_host};
use crate::tensor::{DynTensor, element_count, show_dims, wrong_dtype};

/// The elements of all leaves of type `L`, end to end in the order of [`leaves`](super::leaves).
///
/// A backend's tensors keep their device and gradients.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let weights = (Tensor::from([[1.0f32, 2.0]]), Tensor::scalar(3.0f32));
/// let flat: Tensor<f32> = tree::ravel(&weights)?;
/// assert_eq!(flat.as_slice(), [1.0, 2.0, 3.0]);
/// assert_eq!(tree::unravel(&weights, &flat)?, weights);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If the value could hold no `L`, the leaves differ in dtype, or `L` has a fixed rank other than 1.
pub fn ravel<L: Leaf>(value: &impl Field) -> Result<L> {
    let leaves = leaves_with_paths::<L>(value)?;
    let Some(dtype) = leaves.first().map(|(_, first)| first.dtype()).or(L::DTYPE) else {
        bail!(
            Invalid,
            "expected a tensor to take the vector's dtype from, found none"
        );
    };
    let mut vectors: Vec<L> = Vec::with_capacity(leaves.len());
    for (path, leaf) in leaves {
        if leaf.dtype() != dtype {
            return Err(wrong_dtype(dtype, leaf.dtype())
                .hint("a vector has one dtype")
                .at(&path));
        }
        vectors.push(as_vector(leaf).map_err(|error| error.at(&path))?);
    }
    if vectors.is_empty() {
        return from_host(DynTensor::zeros(dtype, [0])?);
    }
    L::concatenated(&Vec::from_iter(&vectors), 0)
}

fn as_vector<L: Leaf>(leaf: &L) -> Result<L> {
    leaf.reshaped(&[element_count(&leaf.dims())?])
}

/// Undoes [`ravel`]: a copy of `like` whose leaves of type `L` are cut from `flat`.
///
/// # Errors
///
/// Unless `flat` has one axis, the dtype of those leaves and as many elements, and the result passes its checks.
pub fn unravel<T: Field, L: Leaf>(like: &T, flat: &L) -> Result<T> {
    let mut total = 0u128;
    for leaf in super::leaves::<L>(like)? {
        total += element_count(&leaf.dims())? as u128;
    }
    if !matches!(*flat.dims(), [length] if length as u128 == total) {
        let expected = format!("a vector of {total} elements, as many as the leaves have");
        return Err(Error::mismatch(
            ErrorKind::Shape,
            expected,
            format_args!("shape {}", show_dims(&flat.dims())),
        ));
    }
    let mut end = 0;
    try_map(like, |_: &Path, leaf: &L| {
        if leaf.dtype() != flat.dtype() {
            bail!(
                DType,
                "expected a vector of dtype {}, as here, found {}",
                leaf.dtype(),
                flat.dtype()
            );
        }
        let start = end;
        end += element_count(&leaf.dims())?;
        flat.sliced(0, start..end)?.reshaped(&leaf.dims())
    })
}
