//! The options of a load. The formats add the methods that read.

use super::Binder;
use crate::field::{Field, exact_spec};
use crate::spec::AnySpec;

/// Loads a checkpoint with options.
///
/// Its options serve every format, and [`reflect::Binding`](crate::reflect::Binding) for one of your own.
///
/// A file of ours gives the structure and the statics itself. In any other, the keys give the structure,
/// as in [`tree::from_named`](crate::tree::from_named), and statics come from `default` or a template.
///
/// ```
/// # #[cfg(feature = "safetensors")] {
/// use std::collections::BTreeMap;
///
/// use extype::{ExtensionType, Loader, Tensor, f16, safetensors};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Norm {
///     weight: Tensor<f32>,
/// }
///
/// let half = Tensor::from([f16::ONE; 2]);
/// let keys = ["model.norm.weight", "model.norm.steps", "head.weight"];
/// let bytes = safetensors::to_bytes(&BTreeMap::from(keys.map(|key| (key.to_string(), half.clone()))))?;
///
/// let norm: Norm = Loader::new().prefix("model.norm").ignore_unused().cast_floats().from_bytes(&bytes)?;
/// assert_eq!(norm.weight().as_slice(), [1.0, 1.0]);
/// # }
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    pub(crate) prefix: String,
    ignore_unused: bool,
    cast_floats: bool,
    template: Option<AnySpec>,
}

impl Loader {
    /// A loader that takes the whole file, leaves nothing unused and converts nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads the part under a dotted path, with or without its last dot. The rest of the file is not
    /// read, and does not count as unused. A shard that holds none of the part may be absent.
    pub fn prefix(mut self, prefix: impl AsRef<str>) -> Self {
        let prefix = prefix.as_ref();
        self.prefix = prefix.strip_suffix('.').unwrap_or(prefix).to_owned();
        self
    }

    /// Passes over the tensors and stored statics that the type has no place for.
    ///
    /// A `Vec` or a map of tensors that gets none, beside keys that are passed over, is taken to be
    /// misnamed and is an error. Give it a `default` if it may be empty.
    pub fn ignore_unused(mut self) -> Self {
        self.ignore_unused = true;
        self
    }

    /// Converts a float tensor to the float dtype that its field declares, to the nearest value. A finite
    /// element that is too large for that dtype is an error.
    pub fn cast_floats(mut self) -> Self {
        self.cast_floats = true;
        self
    }

    /// Takes the statics and variants that the file lacks from `value`, ahead of any `default`.
    /// It is of the type that is loaded. Its tensors are neither kept nor compared, so they may be empty.
    pub fn template<T: Field>(mut self, value: &T) -> Self {
        self.template = Some(exact_spec(value.__node()));
        self
    }

    /// `stored` is the spec that the file holds, if it is ours.
    pub(crate) fn binder<'a>(&'a self, stored: Option<&'a AnySpec>) -> Binder<'a> {
        Binder {
            prefix: &self.prefix,
            ignore_unused: self.ignore_unused,
            cast_floats: self.cast_floats,
            template: self.template.as_ref(),
            stored,
            ..Binder::default()
        }
    }
}
