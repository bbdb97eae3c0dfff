//! Other crates' tensors as leaves, each behind its feature.

#[cfg(feature = "ndarray")]
mod ndarray;
