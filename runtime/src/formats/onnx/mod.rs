//! ONNX Runtime sessions from one extension type to another.
//!
//! A [`TypedSession`] matches the dotted paths of two types to a model's inputs and outputs, and checks
//! them when it is made. Each run then holds the tensors to the model's dtypes, sizes and dim names.
//! A [`Signature`] lists what a model takes and gives, and a [`Binder`] relaxes what it declares wrongly.
//!
//! You make the session with the `ort` crate, whose features choose how ONNX Runtime is linked. The
//! library must be version 1.24 or later.

mod binder;
mod container;
mod ffi;
mod labels;
mod relaxed;
mod session;
mod signature;
mod sizes;
mod value;

pub use binder::Binder;
pub use session::TypedSession;
pub use signature::Signature;
