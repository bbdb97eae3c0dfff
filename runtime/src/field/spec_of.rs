//! The typed specs of values.

use super::impls::Leaf;
use super::specs::{Handle, declared_spec, exact_spec, merge_all};
use super::traits::Field;
use super::walk::Derived;
use crate::base::error::Result;
use crate::spec::TensorSpec;

/// A struct or enum that derives [`ExtensionType`](macro@crate::ExtensionType).
pub trait ExtensionType: Field + Derived {
    /// The exact spec of this value: its structure, statics, dtypes and dims.
    fn spec(&self) -> Self::Spec {
        spec_of(self)
    }

    /// The spec that every value of the type fits.
    fn declared_spec() -> Self::Spec {
        Self::Spec::__from_any(declared_spec(Self::__describe()))
    }
}

/// The exact spec of a value: its structure, statics, dtypes and dims.
///
/// ```
/// use extype::{Tensor, spec_of};
///
/// let value = (Tensor::from([[1u8, 2, 3]]), Some("left".to_string()));
/// assert_eq!(spec_of(&value).to_string(), r#"(u8[1, 3], Some("left"))"#);
/// ```
pub fn spec_of<T: Field>(value: &T) -> T::Spec {
    T::Spec::__from_any(exact_spec(value.__node()))
}

/// One spec for a whole data set: the [`merge`](crate::TypeSpec::merge) of every example's spec.
///
/// ```
/// use extype::{Tensor, infer_spec};
///
/// let examples = [vec![Tensor::from([[1, 2]])], vec![Tensor::from([[3, 4], [5, 6]]); 2]];
/// assert_eq!(infer_spec(&examples)?.to_string(), "[i32[_, 2]; _]");
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If there are no examples, or two have different dtypes at one path.
pub fn infer_spec<'a, T: Field>(examples: impl IntoIterator<Item = &'a T>) -> Result<T::Spec> {
    merge_all(&mut examples.into_iter().map(|example| example.__node())).map(T::Spec::__from_any)
}

impl TensorSpec {
    /// The dtype and dims of a tensor of any leaf type.
    pub fn from_tensor(tensor: &impl Leaf) -> Self {
        spec_of(tensor)
    }
}
