//! Files, requests and models: a feature each. The crate's root exports these modules.

#[cfg(feature = "arrow")]
pub mod arrow;
#[cfg(feature = "safetensors")]
pub(crate) mod checkpoint;
#[cfg(feature = "ort")]
pub mod onnx;
#[cfg(feature = "pyo3")]
pub mod python;
#[cfg(any(feature = "pyo3", feature = "serde"))]
mod refusals;
#[cfg(feature = "serde")]
pub(crate) mod serde;
