//! Reading the leaves of one type.

use std::any::{TypeId, type_name};

use crate::base::error::{Result, bail};
use crate::base::path::Path;
use crate::base::text::brief;
use crate::field::{Field, Leaf, TypeInfo};

/// The leaves of type `L`, in the order of [`flatten`](super::flatten).
///
/// They are borrowed, so a backend's tensors keep their device and gradients. A ragged or sparse
/// tensor gives its values.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let value = (Tensor::from([1.5f32, 2.5]), Tensor::from([7i64]), vec![Tensor::scalar(0.5f32)]);
/// let floats = tree::leaves::<Tensor<f32>>(&value)?;
/// assert_eq!(floats.iter().map(|leaf| leaf.len()).sum::<usize>(), 3);
/// assert!(tree::leaves::<Tensor<f64>>(&value).is_err());
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If no value of this type could hold an `L`.
pub fn leaves<L: Leaf>(value: &impl Field) -> Result<Vec<&L>> {
    fn collect<T: Field, L: Leaf>(value: &T) -> Result<Vec<&L>> {
        let mut found = Vec::new();
        value.__erased().try_leaves(&mut |leaf| {
            found.extend(leaf.dense_part().downcast::<L>());
            Ok(())
        })?;
        if found.is_empty() {
            check_can_hold::<T, L>()?;
        }
        Ok(found)
    }
    collect(value)
}

/// [`leaves`], each with its path.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let value = (Tensor::from([7i64]), vec![Tensor::scalar(0.5f32)]);
/// let floats = tree::leaves_with_paths::<Tensor<f32>>(&value)?;
/// assert_eq!(floats[0].0.to_dotted(), "1.0");
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If no value of this type could hold an `L`.
pub fn leaves_with_paths<L: Leaf>(value: &impl Field) -> Result<Vec<(Path, &L)>> {
    fn collect<T: Field, L: Leaf>(value: &T) -> Result<Vec<(Path, &L)>> {
        let mut found = Vec::new();
        value.__node().for_each_leaf(|path, leaf| {
            found.extend(
                leaf.dense_part()
                    .downcast()
                    .map(|leaf| (path.clone(), leaf)),
            );
        });
        if found.is_empty() {
            check_can_hold::<T, L>()?;
        }
        Ok(found)
    }
    collect(value)
}

/// A call for a leaf type that cannot be there is a mistake, which would otherwise do nothing.
pub(super) fn check_can_hold<T: Field, L: Leaf>() -> Result<()> {
    let holds = |info| matches!(info, TypeInfo::Leaf(leaf) if (leaf.values)() == TypeId::of::<L>());
    if !T::__describe().any_within(holds) {
        let [value, leaf] = [type_name::<T>(), type_name::<L>()].map(short_name);
        bail!(
            Unsupported,
            "expected a type that can hold a `{leaf}`, found `{value}`; `leaves_dyn` and `map_dyn` see every leaf"
        );
    }
    Ok(())
}

/// `alloc::vec::Vec<extype::tensor::typed::Tensor<f32>>` as `Vec<Tensor<f32>>`.
pub(super) fn short_name(name: &str) -> String {
    let words = name.split_inclusive(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
    brief(
        words
            .filter_map(|word| word.rsplit("::").next())
            .collect::<String>(),
    )
}
