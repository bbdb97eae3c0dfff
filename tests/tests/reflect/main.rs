//! `extype::reflect`.

mod binding;
mod drafts;
mod own_format;
mod statics;
mod views;

use std::collections::BTreeMap;

use extype::{DynTensor, ExtensionType, RaggedTensor, Tensor, TensorShape, shape};

#[derive(Clone, Debug, ExtensionType)]
struct Linear {
    #[extype(shape = [output, input])]
    weight: Tensor<f32>,
    #[extype(shape = [output])]
    bias: Option<Tensor<f32>>,
}

#[derive(Clone, Debug, ExtensionType)]
enum Layer {
    Dense(Linear),
    Dropout { rate: f64 },
    Nested(Vec<Layer>),
}

#[derive(Clone, Debug, ExtensionType)]
struct Model {
    #[extype(rename = "h")]
    layers: Vec<Layer>,
    #[extype(dims(input = 2 * hidden))]
    head: Box<Linear>,
    #[extype(shape = [batch @ .., hidden, 3], dtype = i64)]
    table: DynTensor,
    words: BTreeMap<i8, RaggedTensor<u8>>,
    limits: ([u128; 1], TensorShape),
    #[extype(opaque, default)]
    cache: Vec<u8>,
}

fn linear() -> Linear {
    Linear::new([[1.0, 2.0]].into(), Some([3.0].into())).unwrap()
}

fn model() -> Model {
    let layers = vec![
        Layer::Dense(linear()),
        Layer::Nested(vec![Layer::Dropout { rate: 0.5 }]),
    ];
    let words = [(-1, RaggedTensor::from_rows([vec![1], vec![]]).unwrap())].into();
    let table = Tensor::from([[1i64, 2, 3]]).into();
    Model::new(
        layers,
        linear().into(),
        table,
        words,
        ([u128::MAX], shape![_, 3]),
    )
    .unwrap()
}
