//! Tensors made of several dense ones. To the walk each is one leaf, with its own spec and batching.

mod leaf;
mod ragged;
mod sparse;
mod values;

pub use ragged::{DynRaggedTensor, Ragged, RaggedTensor};
pub use sparse::{DynSparseTensor, Sparse, SparseTensor};
pub use values::DenseTensor;
