//! Files, requests and models: a feature each. The crate's root exports these modules.

#[cfg(any(feature = "npz", feature = "torch"))]
mod arrays;
#[cfg(feature = "arrow")]
pub mod arrow;
#[cfg(feature = "safetensors")]
pub(crate) mod checkpoint;
#[cfg(feature = "json")]
pub mod json;
#[cfg(feature = "npz")]
pub mod npz;
#[cfg(feature = "oip")]
pub mod oip;
#[cfg(feature = "ort")]
pub mod onnx;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "serde")]
pub mod serde_form;
#[cfg(feature = "torch")]
mod torch;
