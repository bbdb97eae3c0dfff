//! What a user would write for one type, without the library's walk. It checks less: no dim names, no
//! keys, no statics.

use extype::{DType, DynTensor};

use crate::workloads::{Masked, Store};

#[derive(PartialEq, Eq, Hash)]
pub struct Shapes(Vec<(DType, Vec<Option<usize>>)>);

impl Shapes {
    pub fn merge(&self, other: &Self) -> Self {
        let merged = self.0.iter().zip(&other.0).map(|((dtype, ours), (other_dtype, theirs))| {
            assert!(dtype == other_dtype && ours.len() == theirs.len());
            (*dtype, ours.iter().zip(theirs).map(|(a, b)| a.filter(|_| a == b)).collect())
        });
        Self(merged.collect())
    }
}

pub trait ByHand: Clone {
    fn each(&self, visit: impl FnMut(&DynTensor));

    fn same(&self, other: &Self) -> bool;

    fn tensors(&self) -> Vec<DynTensor> {
        let mut tensors = Vec::new();
        self.each(|tensor| tensors.push(tensor.clone()));
        tensors
    }

    fn shapes(&self) -> Shapes {
        let mut shapes = Vec::new();
        self.each(|tensor| shapes.push((tensor.dtype(), tensor.dims().iter().copied().map(Some).collect())));
        Shapes(shapes)
    }

    fn fits(&self, shapes: &Shapes) -> bool {
        let (mut expected, mut fits) = (shapes.0.iter(), true);
        self.each(|tensor| {
            fits &= expected.next().is_some_and(|(dtype, sizes)| {
                (*dtype, sizes.len()) == (tensor.dtype(), tensor.dims().len())
                    && sizes
                        .iter()
                        .zip(tensor.dims())
                        .all(|(size, &found)| size.is_none_or(|size| size == found))
            });
        });
        fits
    }
}

fn same<T: extype::Element>(a: &extype::Tensor<T>, b: &extype::Tensor<T>) -> bool {
    a.dims() == b.dims() && a.as_slice() == b.as_slice()
}

impl ByHand for Masked {
    fn each(&self, mut visit: impl FnMut(&DynTensor)) {
        visit(self.values().as_dyn());
        visit(self.mask().as_dyn());
    }

    fn same(&self, other: &Self) -> bool {
        same(self.values(), other.values()) && same(self.mask(), other.mask())
    }
}

impl ByHand for Store {
    fn each(&self, mut visit: impl FnMut(&DynTensor)) {
        for toy in self.toys() {
            visit(toy.price().as_dyn());
            toy.features().values().for_each(|feature| visit(feature.as_dyn()));
        }
    }

    fn same(&self, other: &Self) -> bool {
        self.name() == other.name()
            && self.toys().len() == other.toys().len()
            && self.toys().iter().zip(other.toys()).all(|(a, b)| {
                (a.name(), a.features().len()) == (b.name(), b.features().len())
                    && same(a.price(), b.price())
                    && a.features().iter().zip(b.features()).all(|(a, b)| a.0 == b.0 && same(a.1, b.1))
            })
    }
}
