//! The formats that are written on public items alone, compiled outside the crate to prove it.

#![allow(dead_code, unused_imports)]

#[path = "../../runtime/src/formats/json/mod.rs"]
mod json;
#[path = "../../runtime/src/formats/oip/mod.rs"]
mod oip;
#[path = "../../runtime/src/formats/serde_form/mod.rs"]
mod serde_form;
