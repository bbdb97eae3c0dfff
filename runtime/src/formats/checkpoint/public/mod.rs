//! The modules that users see as `extype::npz` and `extype::safetensors`.

#[cfg(feature = "npz")]
pub mod npz;
mod outline;
pub mod safetensors;
