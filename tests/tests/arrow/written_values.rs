//! A writer stores only values that pass their checks, as they are at the time of the call.

use std::sync::{Arc, Mutex};

use extype::arrow::{self, Columns, Reader, Writer};
use extype::{DType, Dims, DynTensor, ErrorKind, ExtensionType, Leaf, Result, Tensor, impl_leaf};

/// A scalar that can change through `&self`, as candle's variables can.
#[derive(Clone)]
struct Variable(Arc<Mutex<f32>>);

impl Leaf for Variable {
    const DTYPE: Option<DType> = Some(DType::F32);
    const RANK: Option<usize> = Some(0);

    fn dtype(&self) -> DType {
        DType::F32
    }
    fn dims(&self) -> Dims<'_> {
        [].into()
    }
    fn to_dyn(&self) -> Result<DynTensor> {
        Ok(Tensor::scalar(*self.0.lock().unwrap()).into())
    }
    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        Ok(Self(Arc::new(Mutex::new(tensor.as_slice()?[0]))))
    }
}
impl_leaf!(Variable);

#[test]
fn a_later_change_to_a_tensor_is_not_stored() -> Result<()> {
    let weight = Variable(Arc::new(Mutex::new(1.0)));
    let mut bytes = Vec::new();
    let mut writer = Writer::ipc_stream(&mut bytes, &Columns::declared()?)?;
    writer.write(&weight)?;
    *weight.0.lock().unwrap() = 2.0;
    writer.write(&weight)?;
    writer.finish()?;
    let rows = Reader::<Tensor<f32>>::ipc_stream(&bytes[..])
        .rows()?
        .collect::<Result<Vec<_>>>()?;
    assert_eq!(rows, [1.0, 2.0].map(Tensor::scalar));
    Ok(())
}

#[test]
fn a_literal_that_skips_the_checks_is_not_stored() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Label(#[extype(shape = [batch @ ..], values = 0..10)] Tensor<i64>);

    let (item, batch) = (Label(Tensor::scalar(10)), Label([1, 10].into()));
    let mut writer = Writer::ipc_stream(Vec::new(), &Columns::declared()?)?;
    let outcomes = [
        writer.write(&item),
        writer.write_batch(&batch),
        arrow::to_record_batch([&item]).map(drop),
        arrow::batch_to_record_batch(&batch).map(drop),
    ];
    assert_eq!(
        outcomes.map(|outcome| outcome.unwrap_err().kind()),
        [ErrorKind::Validation; 4]
    );
    Ok(())
}
