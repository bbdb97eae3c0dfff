//! What the tests, the benchmarks and the conformance runner share.

mod manual;
#[cfg(feature = "ort")]
pub mod onnx;
