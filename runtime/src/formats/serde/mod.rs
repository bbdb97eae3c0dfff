//! Values through serde: the form that they take, and JSON and requests on top of it.

pub mod form;
#[cfg(feature = "json")]
pub mod json;
#[cfg(feature = "oip")]
pub mod oip;
