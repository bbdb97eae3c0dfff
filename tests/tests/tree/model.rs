//! A value with every kind of node, for the tests of this folder.

use std::collections::HashMap;

use extype::{
    DType, Dims, DynTensor, Error, ErrorKind, ExtensionType, Leaf, RaggedTensor, Result,
    SparseTensor, Tensor, TensorShape, impl_leaf, shape,
};

#[derive(Clone, Debug, ExtensionType)]
pub struct Linear {
    #[extype(shape = [output, input])]
    weight: Tensor<f32>,
    #[extype(shape = [output])]
    bias: Option<Tensor<f32>>,
}

#[derive(Clone, Debug, ExtensionType)]
pub enum Head {
    Tied,
    Own { table: Tensor<f32> },
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Model {
    layers: Vec<Linear>,
    steps: Tensor<i64>,
    extras: HashMap<String, Tensor<f32>>,
    head: Head,
    name: String,
    input: TensorShape,
    #[extype(opaque)]
    window: std::ops::Range<u8>,
}

pub fn extras(keys: &[&str]) -> HashMap<String, Tensor<f32>> {
    keys.iter()
        .zip(5u8..)
        .map(|(key, value)| (key.to_string(), Tensor::scalar(value.into())))
        .collect()
}

/// Its floats are 1 to 7, in the order of leaves.
pub fn model() -> Model {
    let first = Linear::new(Tensor::from([[1.0, 2.0]]), Some(Tensor::from([3.0]))).unwrap();
    let second = Linear::new(Tensor::from([[4.0]]), None).unwrap();
    let head = Head::Own {
        table: Tensor::from([7.0]),
    };
    Model::new(
        vec![first, second],
        Tensor::scalar(9),
        extras(&["a", "b"]),
        head,
        "m".into(),
        shape![_, 2],
        0..3,
    )
    .unwrap()
}

/// Values and places have one type here, so a function that saw places would change them.
pub fn composites() -> (RaggedTensor<i64>, SparseTensor<i64>) {
    let ragged = RaggedTensor::from_rows([vec![1, 2], vec![3]]).unwrap();
    (
        ragged,
        SparseTensor::new([[0, 1], [1, 0]], [4, 5], [2, 2]).unwrap(),
    )
}

/// A foreign leaf, whose elements can be read only on device 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub elements: Vec<f32>,
    pub device: u8,
}

impl Leaf for Remote {
    const DTYPE: Option<DType> = Some(DType::F32);
    const RANK: Option<usize> = Some(1);

    fn dtype(&self) -> DType {
        DType::F32
    }

    fn dims(&self) -> Dims<'_> {
        [self.elements.len()].into()
    }

    fn to_dyn(&self) -> Result<DynTensor> {
        match self.device {
            0 => Ok(Tensor::from(self.elements.clone()).into()),
            _ => Err(Error::new(ErrorKind::Backend, "the device is gone")),
        }
    }

    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        Ok(Self {
            elements: tensor.as_slice()?.to_vec(),
            device: 0,
        })
    }
}
impl_leaf!(Remote);

#[track_caller]
pub fn fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}
