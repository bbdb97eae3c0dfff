//! What a file holds under each key.

use crate::base::text::brief;
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{DynTensor, show_dims};

/// One key of a checkpoint, and what its header says is there.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The dotted path, such as `layers.0.weight`. That of a file's only tensor may be empty.
    pub key: String,
    /// What is there.
    pub content: Content,
    /// The key of another entry that is the very same tensor. The two are read as one.
    pub tied_to: Option<String>,
}

/// What an [`Entry`] is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// A tensor of this dtype and shape.
    Tensor(TensorSpec),
    /// A tensor of floats that have no [`DType`](crate::DType). It is read as bytes: a `u8` tensor with
    /// the same dims, but for a last axis that counts bytes. If its rows do not fill whole bytes, it is flat.
    Packed {
        /// The dtype's name in safetensors, such as `F4` or `F8_E8M0`.
        dtype: &'static str,
        /// The width of one element.
        bits: u8,
        /// The dims, in elements.
        dims: Vec<usize>,
    },
    /// A number, a bool or a string, as a tensor of rank 0. It can fill a static field too.
    Scalar(DynTensor),
    /// An absent value, such as Python's `None`. It never counts as unused.
    None,
    /// A sequence or a map without items. It never counts as unused.
    Empty,
    /// Something that cannot be read, in words that can follow "found".
    Unreadable(String),
}

impl Content {
    /// Whether it can be read as a tensor.
    pub(crate) fn is_readable(&self) -> bool {
        matches!(
            self,
            Self::Tensor(_) | Self::Packed { .. } | Self::Scalar(_)
        )
    }

    /// A few words for a message.
    pub(crate) fn title(&self) -> String {
        match self {
            Self::Tensor(spec) => brief(spec),
            Self::Packed { dtype, dims, .. } => brief(format_args!("{dtype}{}", show_dims(dims))),
            Self::Scalar(value) if !value.is_empty() => brief(value.show_element(0)),
            Self::Scalar(_) | Self::Empty => "an empty container".into(),
            Self::None => "None".into(),
            Self::Unreadable(what) => what.clone(),
        }
    }
}

impl Entry {
    /// An entry that is tied to no other.
    pub fn new(key: impl Into<String>, content: Content) -> Self {
        Self {
            key: key.into(),
            content,
            tied_to: None,
        }
    }

    /// The entry as a slot. All but a tensor leave the dtype and the shape open.
    pub(crate) fn slot(&self) -> TensorSpec {
        let spec = match &self.content {
            Content::Tensor(spec) => spec.clone(),
            Content::Scalar(value) => TensorSpec::from_tensor(value),
            Content::Packed { dims, .. } => TensorSpec::of(None, TensorShape::of_dims(dims)),
            Content::None | Content::Empty => TensorSpec::any().with_optional(true),
            Content::Unreadable(_) => TensorSpec::any(),
        };
        spec.with_name(&self.key)
    }
}

/// The tensor under the spec's name.
impl From<TensorSpec> for Entry {
    fn from(spec: TensorSpec) -> Self {
        Self::new(spec.name().to_owned(), Content::Tensor(spec.with_name("")))
    }
}
