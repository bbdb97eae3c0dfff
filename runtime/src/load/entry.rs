//! What a file holds under each key.

use std::fmt;

use crate::base::dtype::DType;
use crate::base::scalar::Static;
use crate::base::text::brief;
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{DynTensor, dims_of_bytes, show_dims};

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
    /// Whether it is of a GGUF file's metadata. It fills a field of its name, and never counts as
    /// unused.
    pub is_metadata: bool,
}

/// What an [`Entry`] is. It displays as a tensor's dtype and dims, as a scalar's value, or in a few
/// words.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// A tensor of this dtype and shape.
    Tensor(TensorSpec),
    /// A tensor of floats that have no [`DType`]. It is read as bytes: a `u8` tensor with the same
    /// dims, but for a last axis that counts bytes. If its rows do not fill whole bytes, it is
    /// flat.
    Packed {
        /// The dtype's name in safetensors, such as `F4` or `F8_E8M0`.
        dtype: &'static str,
        /// The width of one element.
        bits: u8,
        /// The dims, in elements.
        dims: Vec<usize>,
    },
    /// A tensor of a GGUF file, in blocks that each have a scale. It is read as a flat `u8` tensor.
    Quantized {
        /// The type's name in GGML, such as `Q4_K`.
        dtype: &'static str,
        /// The dims, in elements, outermost first.
        dims: Vec<usize>,
        /// The size of all its blocks.
        bytes: usize,
    },
    /// A number, a bool or a string, as a tensor of rank 0. It can fill a static field too.
    Scalar(DynTensor),
    /// An absent value, such as Python's `None`. It never counts as unused.
    None,
    /// A sequence or a map without items. It never counts as unused.
    Empty,
    /// The name of an enum's variant, whose fields are other entries.
    Variant(String),
    /// A saved static that no scalar can hold, as text: a shape, or an integer of over 64 bits.
    Literal(String),
    /// Something that cannot be read, in words that can follow "found".
    Unreadable(String),
}

impl Content {
    /// Whether it can be read as a tensor.
    pub(crate) fn is_readable(&self) -> bool {
        matches!(
            self,
            Self::Tensor(_) | Self::Packed { .. } | Self::Quantized { .. } | Self::Scalar(_)
        )
    }

    /// Whether a type need not take it.
    pub(super) fn is_optional(&self) -> bool {
        match self {
            Self::Tensor(spec) => spec.optional,
            _ => matches!(self, Self::None | Self::Empty | Self::Variant(_)),
        }
    }

    pub(crate) fn dtype(&self) -> Option<DType> {
        match self {
            Self::Tensor(spec) => spec.dtype,
            Self::Scalar(value) => Some(value.dtype()),
            _ => None,
        }
    }

    /// The dtype and the dims of a tensor or a scalar, if they are known.
    pub(crate) fn layout(&self) -> Option<(DType, &[usize])> {
        let dims = match self {
            Self::Tensor(spec) => spec.shape.as_fully_defined()?,
            Self::Scalar(value) => value.dims(),
            _ => return None,
        };
        Some((self.dtype()?, dims))
    }

    /// The shape that a value gets. Packed floats come as bytes, unless they are cast.
    pub(crate) fn shape(&self, is_cast: bool) -> TensorShape {
        match self {
            Self::Tensor(spec) => spec.shape.clone(),
            Self::Scalar(value) => TensorShape::of_dims(value.dims()),
            Self::Packed { dims, .. } | Self::Quantized { dims, .. } if is_cast => {
                TensorShape::of_dims(dims)
            }
            Self::Quantized { bytes, .. } => TensorShape::of_dims(&[*bytes]),
            Self::Packed { bits, dims, .. } => TensorShape::of_dims(&dims_of_bytes(*bits, dims)),
            _ => TensorShape::unknown(),
        }
    }

    /// A string, or the name of a variant.
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Scalar(value) => value.elements::<String>()?.first().map(String::as_str),
            Self::Variant(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(spec) => spec.fmt(f),
            Self::Packed { dtype, dims, .. } | Self::Quantized { dtype, dims, .. } => {
                write!(f, "{dtype}{}", show_dims(dims))
            }
            Self::Scalar(value) => match Static::from_tensor(value) {
                Some(Static::Str(text)) => write!(f, "{text:?}"),
                Some(other) => other.fmt(f),
                None => write!(f, "{value:?}"),
            },
            Self::Empty => f.write_str("an empty container"),
            Self::None => f.write_str("None"),
            Self::Variant(name) => write!(f, "variant {}", brief(name)),
            Self::Literal(text) | Self::Unreadable(text) => f.write_str(text),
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
            is_metadata: false,
        }
    }
}

/// The tensor under the spec's name.
impl From<TensorSpec> for Entry {
    fn from(spec: TensorSpec) -> Self {
        Self::new(spec.name().to_owned(), Content::Tensor(spec.with_name("")))
    }
}
