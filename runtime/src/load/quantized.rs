//! Quantised tensors, through candle: as its `QTensor`, or as their values.

use std::any::TypeId;
use std::sync::Arc;

use candle_core::Device;
use candle_core::quantized::{GgmlDType, QStorage, QTensor};

use super::entry::Content;
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::field::{Leaf, LeafInfo};
use crate::tensor::{DynTensor, element_count};

impl Content {
    /// The type that candle keeps it in, if there is one, and its dims.
    fn ggml_layout(&self) -> Option<(GgmlDType, &[usize])> {
        let Self::Quantized { dtype, dims, .. } = self else {
            return match self.layout()? {
                (DType::F32, dims) => Some((GgmlDType::F32, dims)),
                (DType::F16, dims) => Some((GgmlDType::F16, dims)),
                (DType::BF16, dims) => Some((GgmlDType::BF16, dims)),
                _ => None,
            };
        };
        let dtype = match *dtype {
            "Q4_0" => GgmlDType::Q4_0,
            "Q4_1" => GgmlDType::Q4_1,
            "Q5_0" => GgmlDType::Q5_0,
            "Q5_1" => GgmlDType::Q5_1,
            "Q8_0" => GgmlDType::Q8_0,
            "Q2_K" => GgmlDType::Q2K,
            "Q3_K" => GgmlDType::Q3K,
            "Q4_K" => GgmlDType::Q4K,
            "Q5_K" => GgmlDType::Q5K,
            "Q6_K" => GgmlDType::Q6K,
            _ => return None,
        };
        Some((dtype, dims))
    }

    pub(super) fn suits_candle(&self) -> bool {
        self.ggml_layout().is_some()
    }

    /// Whether a leaf of this type takes it as it is stored.
    pub(super) fn stays_in_blocks(&self, leaf: LeafInfo) -> bool {
        (leaf.id)() == TypeId::of::<Arc<QTensor>>() && self.suits_candle()
    }

    /// `stored` is what was read for this entry.
    pub(super) fn to_blocks(&self, stored: &DynTensor, device: &Device) -> Result<Arc<QTensor>> {
        let Some((dtype, dims)) = self.ggml_layout() else {
            bail!(
                Unsupported,
                "expected a type that candle can dequantise, found {self}"
            );
        };
        let mut bytes = stored.as_bytes().unwrap_or_default();
        let expected =
            (element_count(dims)? / dtype.block_size()).saturating_mul(dtype.type_size());
        if bytes.len() != expected {
            bail!(Shape, "expected {expected} bytes, found {}", bytes.len());
        }
        // candle panics on blocks that are not aligned.
        let aligned: Vec<u32>;
        if !bytes.as_ptr().cast::<u32>().is_aligned() {
            aligned = bytemuck::pod_collect_to_vec(bytes);
            bytes = &bytemuck::cast_slice(&aligned)[..expected];
        }
        let storage = QStorage::from_data(bytes.into(), device, dtype)?;
        Ok(Arc::new(QTensor::new(storage, dims)?))
    }

    /// The values, as `f32`.
    pub(super) fn dequantize(&self, stored: &DynTensor) -> Result<DynTensor> {
        let values = self
            .to_blocks(stored, &Device::Cpu)?
            .dequantize(&Device::Cpu)?;
        values.to_dyn()
    }
}
