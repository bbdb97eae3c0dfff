//! Other crates' tensors as leaves, and their errors as ours, each behind its feature.

#[cfg(feature = "burn")]
mod burn;
#[cfg(feature = "candle")]
mod candle;
#[cfg(feature = "gguf")]
mod candle_quantized;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "pyo3")]
mod python_errors;
