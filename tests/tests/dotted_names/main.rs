//! `tree::to_named` and `tree::from_named`.

mod aliases;
mod errors;
mod structure;

use extype::{DynTensor, ExtensionType, Field, Result, Tensor, tree};

type T = Tensor<f32>;

#[derive(Clone, Debug, ExtensionType)]
struct Linear {
    #[extype(shape = [output, input])]
    weight: T,
    #[extype(shape = [output])]
    bias: Option<T>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Model {
    #[extype(rename = "h")]
    layers: Vec<Linear>,
    #[extype(rename = "LayerNorm.scale")]
    norm: T,
    #[extype(default = 12)]
    heads: usize,
}

fn one(value: f32) -> T {
    Tensor::from([[value]])
}

/// Builds from a `[1, 1]` tensor under each name, which holds the name's position.
fn from<V: Field>(names: impl IntoIterator<Item: AsRef<str>>) -> Result<V> {
    tree::from_named(
        names
            .into_iter()
            .enumerate()
            .map(|(at, name)| (name, DynTensor::from(one(at as f32)))),
    )
}

fn names(value: &impl Field) -> Vec<String> {
    tree::to_named(value)
        .unwrap()
        .into_iter()
        .map(|(name, _)| name)
        .collect()
}
