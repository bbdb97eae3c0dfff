//! candle's quantised tensor as a leaf. It can be loaded and checked, but its elements are never read.

use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QTensor};

use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::field::{Dims, HoldsDType, HoldsTensors, Leaf};
use crate::tensor::DynTensor;

crate::__field_for_leaf!([] Arc<QTensor>);
// An `Arc` has these markers if what it holds does.
#[diagnostic::do_not_recommend]
impl HoldsTensors for QTensor {}
#[diagnostic::do_not_recommend]
impl HoldsDType<f32> for QTensor {}

impl Leaf for Arc<QTensor> {
    const DTYPE: Option<DType> = Some(DType::F32);

    fn dtype(&self) -> DType {
        DType::F32
    }

    fn dims(&self) -> Dims<'_> {
        self.shape().dims().into()
    }

    fn to_dyn(&self) -> Result<DynTensor> {
        bail!(
            Unsupported,
            "expected a tensor whose elements can be copied, found a `QTensor` of {:?}; `dequantize` it first",
            QTensor::dtype(self)
        )
    }

    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        let values = candle_core::Tensor::from_dyn(tensor)?;
        Ok(Self::new(QTensor::quantize(&values, GgmlDType::F32)?))
    }

    fn equal(a: &Self, b: &Self) -> bool {
        let are_alike = QTensor::dtype(a) == QTensor::dtype(b) && a.shape() == b.shape();
        are_alike && matches!((a.data(), b.data()), (Ok(a), Ok(b)) if a == b)
    }
}
