//! A checkpoint with all that it holds, by key.

use std::collections::BTreeMap;
use std::fmt;

use extype::reflect::{Content, Entry};
use extype::{Checkpoint, DynTensor, Result};

pub struct Contents {
    pub checkpoint: Checkpoint,
    /// All but the variants.
    pub entries: Vec<Entry>,
    /// By key, the name of each variant that has fields. One that holds only another enum shares
    /// its key with that.
    pub variants: BTreeMap<String, Vec<String>>,
}

impl Contents {
    pub fn of(checkpoint: Checkpoint) -> Self {
        let mut entries = Vec::new();
        let mut variants = BTreeMap::<_, Vec<_>>::new();
        for entry in checkpoint.contents() {
            match entry.content {
                Content::Variant(name) => variants.entry(entry.key).or_default().push(name),
                // The checkpoint has these as text too.
                Content::Scalar(_) if entry.is_metadata => {}
                _ => entries.push(entry),
            }
        }
        Self {
            checkpoint,
            entries,
            variants,
        }
    }

    /// The entries that extype can read. Any other is an error, unless it may be skipped.
    pub fn readable(&self, skip_unreadable: bool) -> Result<Vec<&Entry>> {
        let mut readable = Vec::new();
        for entry in &self.entries {
            match &entry.content {
                Content::Unreadable(_) if skip_unreadable => {}
                Content::Unreadable(what) => {
                    let message = format!(
                        "expected `{}` to be a tensor, found {what}; `--skip-unreadable` passes over it",
                        entry.key
                    );
                    return Err(super::invalid(message).context(self.checkpoint.path().display()));
                }
                _ => readable.push(entry),
            }
        }
        Ok(readable)
    }

    pub fn read(&self, entry: &Entry) -> Result<DynTensor> {
        match &entry.content {
            Content::Scalar(value) => Ok(value.clone()),
            _ => self.checkpoint.read(&entry.key),
        }
    }
}

/// What the header says of a tensor or a scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout<'a> {
    pub dtype: &'static str,
    pub dims: &'a [usize],
    /// It is 0 for strings.
    bytes: u64,
}

impl<'a> Layout<'a> {
    pub fn of(content: &'a Content) -> Option<Self> {
        let of_bits = |dtype, dims, bits: usize| {
            let layout = Self {
                dtype,
                dims,
                bytes: 0,
            };
            Self {
                bytes: layout.elements().saturating_mul(bits as u64) / 8,
                ..layout
            }
        };
        let (dtype, dims) = match *content {
            Content::Tensor(ref spec) => (spec.dtype()?, spec.shape().as_fully_defined()?),
            Content::Scalar(ref value) => (value.dtype(), value.dims()),
            Content::Packed {
                dtype,
                bits,
                ref dims,
            } => return Some(of_bits(dtype, dims, bits.into())),
            Content::Quantized {
                dtype,
                ref dims,
                bytes,
            } => {
                return Some(Self {
                    dtype,
                    dims,
                    bytes: bytes as u64,
                });
            }
            _ => return None,
        };
        Some(of_bits(
            dtype.name(),
            dims,
            8 * dtype.size_in_bytes().unwrap_or(0),
        ))
    }

    pub fn elements(self) -> u64 {
        self.dims
            .iter()
            .fold(1, |count: u64, &size| count.saturating_mul(size as u64))
    }

    pub fn bytes(self) -> u64 {
        self.bytes
    }
}

impl fmt::Display for Layout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.dims)
    }
}

pub fn bytes_of(entry: &Entry) -> u64 {
    Layout::of(&entry.content).map_or(0, Layout::bytes)
}

/// `f32[2, 3]`, a scalar's value, or what else is there.
pub fn describe(content: &Content) -> String {
    match content {
        Content::Empty => "empty".into(),
        _ => content.to_string(),
    }
}
