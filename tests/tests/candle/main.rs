//! candle's tensor as a leaf. With the feature `candle-core/cuda`, the tests run on a GPU.

mod buffers;
mod dtypes;
mod generated;
mod gguf;
mod gradients;
mod loading;
mod nothing_dropped;
mod operations;

use std::sync::LazyLock;

use candle_core::Device;

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::cuda_if_available(0).unwrap());
