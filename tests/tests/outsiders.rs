//! The formats that are written on public items alone, compiled outside the crate to prove it.

#![allow(dead_code, unused_imports)]

#[cfg(any(feature = "npz", feature = "torch"))]
#[path = "../../runtime/src/formats/arrays/mod.rs"]
mod arrays;
#[path = "../../runtime/src/formats/json/mod.rs"]
mod json;
#[cfg(feature = "npz")]
#[path = "../../runtime/src/formats/npz/mod.rs"]
mod npz;
#[path = "../../runtime/src/formats/oip/mod.rs"]
mod oip;
#[path = "../../runtime/src/formats/serde_form/mod.rs"]
mod serde_form;
#[cfg(feature = "torch")]
#[path = "../../runtime/src/formats/torch/mod.rs"]
mod torch;
