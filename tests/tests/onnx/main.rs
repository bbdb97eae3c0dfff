//! Typed sessions, on the models that `python/models/make_onnx.py` writes.

mod binding;
mod containers;
mod memory;
mod running;
mod signature;
mod types;
