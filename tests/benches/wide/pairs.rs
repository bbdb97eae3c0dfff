//! A struct of two tensors that agree on all axes but the last: derived, and written by hand.

use extype::{DynTensor, ExtensionType, Field};

use crate::native::{Backend, Native};
use crate::plain::{Sizes, floats};
use crate::table::Tensors;

pub trait Pair<L>: Field + PartialEq {
    /// The axis of the rows.
    const AXIS: usize;
    fn of(features: L, weights: L) -> Self;
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
pub struct RowsFirst<L: Backend> {
    #[extype(dtype = f32, shape = [batch @ .., seq, width])]
    features: L,
    #[extype(dtype = f32, shape = [batch @ .., seq, 2])]
    weights: L,
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
pub struct RowsSecond<L: Backend> {
    #[extype(dtype = f32, shape = [seq, batch @ .., width])]
    features: L,
    #[extype(dtype = f32, shape = [seq, batch @ .., 2])]
    weights: L,
}

impl<L: Backend> Pair<L> for RowsFirst<L> {
    const AXIS: usize = 0;
    fn of(features: L, weights: L) -> Self {
        Self::new(features, weights).unwrap()
    }
}

impl<L: Backend> Pair<L> for RowsSecond<L> {
    const AXIS: usize = 1;
    fn of(features: L, weights: L) -> Self {
        Self::new(features, weights).unwrap()
    }
}

#[derive(Clone)]
pub struct ByHand<N> {
    pub features: N,
    pub weights: N,
}

impl<N: Native> ByHand<N> {
    pub fn new(features: N, weights: N) -> Self {
        match (features.sizes().as_ref(), weights.sizes().as_ref()) {
            ([ours @ .., _], [theirs @ .., 2]) => {
                assert!(!ours.is_empty() && ours.iter().eq(theirs))
            }
            _ => panic!("bad shapes"),
        }
        Self { features, weights }
    }

    pub fn each(&self, change: impl Fn(&N) -> N) -> Self {
        Self::new(change(&self.features), change(&self.weights))
    }

    pub fn join(items: &[Self], join: impl Fn(&[&N]) -> N) -> Self {
        Self::new(
            join(&Vec::from_iter(items.iter().map(|item| &item.features))),
            join(&Vec::from_iter(items.iter().map(|item| &item.weights))),
        )
    }
}

impl<N: Native> Tensors for ByHand<N> {
    fn tensors(&self) -> Vec<DynTensor> {
        vec![self.features.to_ours(), self.weights.to_ours()]
    }
}

pub fn weight_dims(dims: &[usize]) -> Sizes {
    crate::plain::resized(dims, dims.len() - 1, 2)
}

/// The same value on both sides.
pub fn both<L: Backend, P: Pair<L>>(seed: u64, dims: &[usize]) -> (P, ByHand<L::Native>) {
    let (features, weights) = (floats(seed, dims), floats(!seed, &weight_dims(dims)));
    (
        P::of(L::from_plain(&features), L::from_plain(&weights)),
        ByHand::new(Native::from_plain(&features), Native::from_plain(&weights)),
    )
}

pub fn many<L: Backend, P: Pair<L>>(
    count: usize,
    dims: impl Fn(usize) -> Sizes,
) -> (Vec<P>, Vec<ByHand<L::Native>>) {
    (0..count)
        .map(|item| both(item as u64, &dims(item)))
        .unzip()
}
