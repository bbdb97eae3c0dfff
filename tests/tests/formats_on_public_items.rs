//! The formats that are written on public items alone, compiled outside the crate to prove it.

#![allow(dead_code, unused_imports)]

#[cfg(any(feature = "npz", feature = "torch"))]
#[path = "../../runtime/src/formats/checkpoint/arrays/mod.rs"]
mod arrays;
#[path = "../../runtime/src/formats/serde/form/mod.rs"]
mod form;
#[path = "../../runtime/src/formats/serde/json/mod.rs"]
mod json;
#[cfg(feature = "npz")]
#[path = "../../runtime/src/formats/checkpoint/npz/mod.rs"]
mod npz;
#[path = "../../runtime/src/formats/serde/oip/mod.rs"]
mod oip;
#[cfg(feature = "torch")]
#[path = "../../runtime/src/formats/checkpoint/torch/mod.rs"]
mod torch;
