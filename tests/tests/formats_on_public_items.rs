//! The formats that are written on public items alone, compiled outside the crate to prove it.

#![allow(dead_code, unused_imports)]

#[path = "../../runtime/src/formats"]
mod formats {
    mod checkpoint {
        #[cfg(any(feature = "npz", feature = "torch"))]
        mod arrays;
        #[cfg(feature = "npz")]
        mod npz;
        #[cfg(feature = "torch")]
        mod torch;
    }
    #[cfg(feature = "pyo3")]
    mod python;
    mod refusals;
    mod serde {
        mod form;
        mod json;
        mod oip;
    }
}
