//! What the tests, the benchmarks and the conformance runner share.

pub mod alloc;
pub mod conformance;
mod manual;
#[cfg(feature = "ort")]
pub mod onnx;
pub mod scaling;
pub mod strategies;
