//! What the tests, the benchmarks and the conformance runner share.

pub mod alloc;
#[cfg(feature = "arrow")]
pub mod arrow_scaling;
pub mod buffers;
pub mod conformance;
mod manual;
#[cfg(feature = "ort")]
pub mod onnx;
pub mod random;
pub mod scaling;
pub mod strategies;
