use std::collections::BTreeMap;

use extype::{Element, ExtensionType, Tensor};

pub const BATCH: usize = 256;

#[derive(Clone, Debug, ExtensionType)]
pub struct Masked {
    #[extype(shape = [rows, columns])]
    values: Tensor<f32>,
    #[extype(shape = [rows, columns])]
    mask: Tensor<bool>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Toy {
    name: String,
    price: Tensor<f32>,
    features: BTreeMap<String, Tensor<f32>>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Store {
    name: String,
    toys: Vec<Toy>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Sample {
    image: Tensor<f32>,
    tokens: Tensor<i64>,
    mask: Tensor<bool>,
    label: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Small {
    obs: Tensor<f32>,
    action: Tensor<f32>,
    reward: Tensor<f32>,
    done: Tensor<bool>,
}

/// A tensor in its own, already touched, buffer.
fn leaf<T: Element>(dims: &[usize], convert: fn(u8) -> T) -> Tensor<T> {
    let elements = (0..dims.iter().product()).map(|at: usize| convert((at % 7) as u8));
    Tensor::from_vec(elements.collect(), dims).unwrap()
}

pub fn floats(dims: &[usize]) -> Tensor<f32> {
    leaf(dims, f32::from)
}

fn flags(dims: &[usize]) -> Tensor<bool> {
    leaf(dims, |value| value != 0)
}

/// `scale` 2 gives the wider twin that `merge` and `check` use.
pub fn masked(scale: usize) -> Masked {
    Masked::new(floats(&[32 * scale, 128]), flags(&[32 * scale, 128])).unwrap()
}

pub fn store(scale: usize) -> Store {
    let toy = |index| {
        let features =
            ["colour", "shape", "size", "weight"].map(|key| (key.into(), floats(&[16 * scale])));
        Toy::new(format!("toy{index}"), floats(&[]), features.into()).unwrap()
    };
    Store::new("store".into(), (0..64).map(toy).collect()).unwrap()
}

pub fn samples() -> Vec<Sample> {
    let sample = |_| {
        Sample::new(
            floats(&[3, 64, 64]),
            leaf(&[128], i64::from),
            flags(&[128]),
            leaf(&[], i64::from),
        )
    };
    (0..BATCH).map(sample).map(Result::unwrap).collect()
}

pub fn smalls() -> Vec<Small> {
    (0..BATCH)
        .map(|_| Small::new(floats(&[17]), floats(&[6]), floats(&[]), flags(&[])).unwrap())
        .collect()
}
