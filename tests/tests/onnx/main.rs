//! Typed sessions, on the models that `python/models/make_onnx.py` writes.

mod binding;
mod containers;
mod declarations;
mod meanings;
mod memory;
mod running;
mod signature;
mod tied_dims;
mod types;
