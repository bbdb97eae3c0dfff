//! The crate whose tensors the fields have.

use extype::DType;

use crate::elements::is_whole;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TensorCrate {
    Candle,
    Ndarray,
    Burn,
}

/// ndarray names no array of a higher rank.
const HIGHEST_NAMED_RANK: usize = 6;

impl TensorCrate {
    /// Whether its tensors learn their dtype only at run time.
    pub fn has_open_dtypes(self) -> bool {
        self != Self::Ndarray
    }

    /// The type of a dense tensor, unless the crate has none for it. `element` names a dtype in Rust.
    pub fn type_text(
        self,
        dtype: Option<DType>,
        rank: Option<usize>,
        element: impl FnOnce(DType) -> &'static str,
    ) -> Option<String> {
        use DType::{BF16, Bool, F8E4M3, F16, F32, F64, I16, I32, I64, U8, U32};
        Some(match (self, dtype, rank) {
            (
                Self::Candle,
                None | Some(U8 | U32 | I16 | I32 | I64 | F8E4M3 | F16 | BF16 | F32 | F64),
                _,
            ) => "candle_core::Tensor".into(),
            (Self::Ndarray, Some(dtype), Some(rank @ ..=HIGHEST_NAMED_RANK)) => {
                format!("ndarray::Array{rank}<{}>", element(dtype))
            }
            (Self::Ndarray, Some(dtype), _) => format!("ndarray::ArrayD<{}>", element(dtype)),
            (Self::Burn, Some(dtype), Some(rank @ 1..)) => match dtype {
                F16 | BF16 | F32 | F64 => format!("burn_tensor::Tensor<{rank}>"),
                Bool => format!("burn_tensor::Tensor<{rank}, burn_tensor::Bool>"),
                _ if is_whole(dtype) => format!("burn_tensor::Tensor<{rank}, burn_tensor::Int>"),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The `dtype` attribute that such a field needs. A float stays open, for `Loader::floats`.
    pub fn dtype_attribute(self, dtype: Option<DType>, rank: Option<usize>) -> Option<String> {
        self.type_text(dtype, rank, DType::name)?;
        let dtype = dtype.filter(|&dtype| self.has_open_dtypes() && dtype != DType::Bool)?;
        let name = if dtype.is_float() {
            "float"
        } else {
            dtype.name()
        };
        Some(format!("dtype = {name}"))
    }
}
