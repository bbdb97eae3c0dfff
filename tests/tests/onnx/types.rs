//! The types of the test models.

use std::collections::BTreeMap;

use extype::{DynTensor, ExtensionType, Tensor};

/// Every slot of one side of any model.
pub type Named = BTreeMap<String, DynTensor>;

/// Its order is not the model's, and it declares no shapes, so that the model's checks are all there is.
#[derive(Clone, Debug, ExtensionType)]
pub struct Tokens {
    mask: Tensor<i64>,
    ids: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Total {
    total: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Layer {
    #[extype(shape = [batch, seq, width])]
    key: Tensor<f32>,
    #[extype(shape = [batch, seq, width])]
    value: Tensor<f32>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Step {
    x: Tensor<f32>,
    past_key_values: Vec<Layer>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Stepped {
    present: Vec<Layer>,
}

pub fn first_step(layers: usize) -> Step {
    let empty = || Tensor::zeros([1, 0, 2]).unwrap();
    Step::new(
        Tensor::from([[[1.0, 2.0]]]),
        vec![Layer::new(empty(), empty()).unwrap(); layers],
    )
    .unwrap()
}

/// Declares a struct whose fields are read or written by name alone.
macro_rules! record {
    ($name:ident $fields:tt) => {
        #[derive(Clone, Debug, extype::ExtensionType)]
        struct $name $fields
    };
}
pub(crate) use record;
