//! The tensor that a user would write in place of ours.

use std::ops::Range;
use std::sync::Arc;

use extype::{DynTensor, Element, Tensor};
use smallvec::SmallVec;

use crate::table::Tensors;

pub type Sizes = SmallVec<[usize; 4]>;

#[derive(Clone, Debug)]
pub struct Plain<T = f32> {
    memory: Arc<Vec<T>>,
    part: Range<usize>,
    pub dims: Sizes,
}

pub fn product(sizes: &[usize]) -> usize {
    sizes.iter().product()
}

pub fn resized(dims: &[usize], axis: usize, size: usize) -> Sizes {
    let mut dims = Sizes::from_slice(dims);
    dims[axis] = size;
    dims
}

impl<T: Element> Plain<T> {
    pub fn new(elements: Vec<T>, dims: &[usize]) -> Self {
        assert_eq!(elements.len(), product(dims));
        Self {
            part: 0..elements.len(),
            memory: Arc::new(elements),
            dims: Sizes::from_slice(dims),
        }
    }

    pub fn elements(&self) -> &[T] {
        &self.memory[self.part.clone()]
    }

    pub fn ours(&self) -> Tensor<T> {
        Tensor::from_vec(self.elements().to_vec(), &self.dims).unwrap()
    }

    /// For each position of the axes before `axis`, the elements of every item in turn.
    fn interleave(items: &[&Self], axis: usize, dims: &[usize]) -> Self {
        let mut elements = Vec::with_capacity(product(dims));
        for block in 0..product(&dims[..axis]) {
            for item in items {
                let len = product(&item.dims[axis..]);
                elements.extend_from_slice(&item.elements()[block * len..][..len]);
            }
        }
        Self::new(elements, dims)
    }

    pub fn stack(items: &[&Self], axis: usize) -> Self {
        let mut dims = items[0].dims.clone();
        assert!(items.iter().all(|item| item.dims == dims));
        dims.insert(axis, items.len());
        Self::interleave(items, axis, &dims)
    }

    pub fn concat(items: &[&Self], axis: usize) -> Self {
        let total = items.iter().map(|item| item.dims[axis]).sum();
        let dims = resized(&items[0].dims, axis, total);
        assert!(
            items
                .iter()
                .all(|item| resized(&item.dims, axis, total) == dims)
        );
        Self::interleave(items, axis, &dims)
    }

    pub fn narrow(&self, axis: usize, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.dims[axis]);
        let (inner, dims) = (
            product(&self.dims[axis + 1..]),
            resized(&self.dims, axis, range.len()),
        );
        let within = range.start * inner..range.end * inner;
        if product(&dims[..axis]) == 1 {
            let part = self.part.start + within.start..self.part.start + within.end;
            return Self {
                memory: self.memory.clone(),
                part,
                dims,
            };
        }
        let mut elements = Vec::with_capacity(product(&dims));
        for block in self.elements().chunks_exact(self.dims[axis] * inner) {
            elements.extend_from_slice(&block[within.clone()]);
        }
        Self::new(elements, &dims)
    }

    pub fn pick(&self, axis: usize, index: usize) -> Self {
        let mut row = self.narrow(axis, index..index + 1);
        row.dims.remove(axis);
        row
    }

    pub fn take(&self, axis: usize, indices: &[usize]) -> Self {
        let (inner, dims) = (
            product(&self.dims[axis + 1..]),
            resized(&self.dims, axis, indices.len()),
        );
        let mut elements = Vec::with_capacity(product(&dims));
        for block in self.elements().chunks_exact(self.dims[axis] * inner) {
            if inner == 1 {
                elements.extend(indices.iter().map(|&index| block[index].clone()));
            } else {
                for &index in indices {
                    elements.extend_from_slice(&block[index * inner..][..inner]);
                }
            }
        }
        Self::new(elements, &dims)
    }
}

impl<T: Element + PartialEq> PartialEq for Plain<T> {
    fn eq(&self, other: &Self) -> bool {
        self.dims == other.dims && self.elements() == other.elements()
    }
}

impl<T: Element> Tensors for Plain<T> {
    fn tensors(&self) -> Vec<DynTensor> {
        vec![self.ours().into()]
    }
}

/// Floats from 0 up to 1.
pub fn floats(seed: u64, dims: &[usize]) -> Plain {
    let mut rng = fastrand::Rng::with_seed(seed);
    Plain::new((0..product(dims)).map(|_| rng.f32()).collect(), dims)
}

pub fn indices(count: usize, below: usize) -> Vec<usize> {
    let mut rng = fastrand::Rng::with_seed(9);
    (0..count).map(|_| rng.usize(..below)).collect()
}
