//! The read step: one tensor of a plan, fetched and converted when the build reaches it.

use super::entry::Content;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::spec::TensorShape;
use crate::tensor::DynTensor;

/// Gives the tensor of the entry at a position, as the file has it.
pub(crate) type Fetch<'a> = dyn FnMut(usize) -> Result<DynTensor> + 'a;

/// How one tensor gets from the file to the value.
pub(crate) struct TensorRead {
    /// Of the entry to fetch.
    pub(super) position: usize,
    /// What the value gets.
    #[cfg_attr(not(feature = "safetensors"), expect(dead_code))]
    pub(super) shape: TensorShape,
    /// What the entry is, and the dtype that it becomes.
    pub(super) cast: Option<Box<(Content, DType)>>,
    /// What the entry is, if it becomes a `QTensor`.
    #[cfg(feature = "gguf")]
    pub(super) blocks: Option<Box<Content>>,
    /// Whether the value holds the fetched memory itself, and not a conversion of it.
    pub(super) is_kept: bool,
    /// Whether another read has the same position.
    pub(super) is_tied: bool,
}

impl TensorRead {
    pub(super) fn new_dtype(&self) -> Option<DType> {
        self.cast.as_ref().map(|cast| cast.1)
    }

    pub(super) fn run(&self, fetch: &mut Fetch<'_>) -> Result<DynTensor> {
        let stored = fetch(self.position)?;
        match self.cast.as_deref() {
            Some((content, dtype)) => content.cast(&stored, *dtype),
            None => Ok(stored),
        }
    }
}
