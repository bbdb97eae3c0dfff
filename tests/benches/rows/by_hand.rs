//! What a user would write for one type, without the library's walk. Each function does the work of its row:
//! it sees statics and keys too, and checks what the type declares.

use std::collections::BTreeMap;
use std::hash::Hash;

use extype::{DType, DynTensor, Element, Tensor};

use crate::workloads::{Masked, Store, Toy};

pub trait ByHand {
    type Spec: Eq + Hash;
    /// The value, in plain containers.
    type Plain;

    fn spec(&self) -> Self::Spec;
    fn merge(a: &Self::Spec, b: &Self::Spec) -> Self::Spec;
    fn fits(&self, spec: &Self::Spec) -> bool;
    fn same(&self, other: &Self) -> bool;
    fn tensors(&self) -> Vec<DynTensor>;
    fn unflatten(spec: &Self::Spec, tensors: impl Iterator<Item = DynTensor>) -> Self::Plain;
    fn map(&self, change: impl Fn(&Tensor<f32>) -> Tensor<f32>) -> Self::Plain;
}

#[derive(PartialEq, Eq, Hash)]
pub struct LeafSpec(DType, Vec<Option<usize>>);

impl LeafSpec {
    fn of<T: Element>(tensor: &Tensor<T>) -> Self {
        Self(
            tensor.dtype(),
            tensor.dims().iter().copied().map(Some).collect(),
        )
    }

    fn merge(&self, other: &Self) -> Self {
        assert!(self.0 == other.0 && self.1.len() == other.1.len());
        Self(
            self.0,
            self.1
                .iter()
                .zip(&other.1)
                .map(|(a, b)| a.filter(|_| a == b))
                .collect(),
        )
    }

    fn admits(&self, tensor: &DynTensor) -> bool {
        self.0 == tensor.dtype()
            && self.1.len() == tensor.dims().len()
            && self
                .1
                .iter()
                .zip(tensor.dims())
                .all(|(size, &found)| size.is_none_or(|size| size == found))
    }

    fn take<T: Element>(&self, tensors: &mut impl Iterator<Item = DynTensor>) -> Tensor<T> {
        tensors
            .next()
            .filter(|tensor| self.admits(tensor))
            .unwrap()
            .try_into()
            .unwrap()
    }
}

fn same<T: Element>(a: &Tensor<T>, b: &Tensor<T>) -> bool {
    a.dims() == b.dims() && a.as_slice() == b.as_slice()
}

fn masked(values: Tensor<f32>, mask: Tensor<bool>) -> (Tensor<f32>, Tensor<bool>) {
    assert!(values.dims().len() == 2 && values.dims() == mask.dims());
    (values, mask)
}

impl ByHand for Masked {
    type Spec = [LeafSpec; 2];
    type Plain = (Tensor<f32>, Tensor<bool>);

    fn spec(&self) -> Self::Spec {
        [LeafSpec::of(self.values()), LeafSpec::of(self.mask())]
    }

    fn merge(a: &Self::Spec, b: &Self::Spec) -> Self::Spec {
        [a[0].merge(&b[0]), a[1].merge(&b[1])]
    }

    fn fits(&self, [values, mask]: &Self::Spec) -> bool {
        values.admits(self.values().as_dyn()) && mask.admits(self.mask().as_dyn())
    }

    fn same(&self, other: &Self) -> bool {
        same(self.values(), other.values()) && same(self.mask(), other.mask())
    }

    fn tensors(&self) -> Vec<DynTensor> {
        vec![self.values().as_dyn().clone(), self.mask().as_dyn().clone()]
    }

    fn unflatten(
        [values, mask]: &Self::Spec,
        mut tensors: impl Iterator<Item = DynTensor>,
    ) -> Self::Plain {
        let value = masked(values.take(&mut tensors), mask.take(&mut tensors));
        assert!(tensors.next().is_none());
        value
    }

    fn map(&self, change: impl Fn(&Tensor<f32>) -> Tensor<f32>) -> Self::Plain {
        masked(change(self.values()), self.mask().clone())
    }
}

/// `None` is any name.
type NameSpec = Option<String>;

#[derive(PartialEq, Eq, Hash)]
pub struct ToySpec {
    name: NameSpec,
    price: LeafSpec,
    features: BTreeMap<String, LeafSpec>,
}

type PlainToy = (String, Tensor<f32>, BTreeMap<String, Tensor<f32>>);

fn merge_names(a: &NameSpec, b: &NameSpec) -> NameSpec {
    a.as_ref().filter(|_| a == b).cloned()
}

fn name_fits(name: &str, spec: &NameSpec) -> bool {
    spec.as_ref().is_none_or(|expected| expected == name)
}

fn map_values<A, B>(
    map: &BTreeMap<String, A>,
    mut change: impl FnMut(&A) -> B,
) -> BTreeMap<String, B> {
    map.iter()
        .map(|(key, value)| (key.clone(), change(value)))
        .collect()
}

/// Whether the maps have the same keys, and `test` holds at each.
fn all_pairs<A, B>(
    a: &BTreeMap<String, A>,
    b: &BTreeMap<String, B>,
    test: impl Fn(&A, &B) -> bool,
) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && test(a.1, b.1))
}

impl ToySpec {
    fn of(toy: &Toy) -> Self {
        let features = map_values(toy.features(), LeafSpec::of);
        Self {
            name: Some(toy.name().clone()),
            price: LeafSpec::of(toy.price()),
            features,
        }
    }

    fn merge(&self, other: &Self) -> Self {
        assert!(self.features.keys().eq(other.features.keys()));
        let mut others = other.features.values();
        let features = map_values(&self.features, |spec| spec.merge(others.next().unwrap()));
        Self {
            name: merge_names(&self.name, &other.name),
            price: self.price.merge(&other.price),
            features,
        }
    }

    fn admits(&self, toy: &Toy) -> bool {
        name_fits(toy.name(), &self.name)
            && self.price.admits(toy.price().as_dyn())
            && all_pairs(&self.features, toy.features(), |spec, feature| {
                spec.admits(feature.as_dyn())
            })
    }

    fn take(&self, tensors: &mut impl Iterator<Item = DynTensor>) -> PlainToy {
        (
            self.name.clone().unwrap(),
            self.price.take(tensors),
            map_values(&self.features, |spec| spec.take(tensors)),
        )
    }
}

impl ByHand for Store {
    type Spec = (NameSpec, Vec<ToySpec>);
    type Plain = (String, Vec<PlainToy>);

    fn spec(&self) -> Self::Spec {
        (
            Some(self.name().clone()),
            self.toys().iter().map(ToySpec::of).collect(),
        )
    }

    fn merge(a: &Self::Spec, b: &Self::Spec) -> Self::Spec {
        assert!(a.1.len() == b.1.len());
        (
            merge_names(&a.0, &b.0),
            a.1.iter().zip(&b.1).map(|(a, b)| a.merge(b)).collect(),
        )
    }

    fn fits(&self, (name, toys): &Self::Spec) -> bool {
        name_fits(self.name(), name)
            && toys.len() == self.toys().len()
            && toys
                .iter()
                .zip(self.toys())
                .all(|(spec, toy)| spec.admits(toy))
    }

    fn same(&self, other: &Self) -> bool {
        let same_toy = |(a, b): (&Toy, &Toy)| {
            a.name() == b.name()
                && same(a.price(), b.price())
                && all_pairs(a.features(), b.features(), same)
        };
        self.name() == other.name()
            && self.toys().len() == other.toys().len()
            && self.toys().iter().zip(other.toys()).all(same_toy)
    }

    fn tensors(&self) -> Vec<DynTensor> {
        let mut tensors = Vec::new();
        for toy in self.toys() {
            tensors.push(toy.price().as_dyn().clone());
            tensors.extend(
                toy.features()
                    .values()
                    .map(|feature| feature.as_dyn().clone()),
            );
        }
        tensors
    }

    fn unflatten(
        (name, toys): &Self::Spec,
        mut tensors: impl Iterator<Item = DynTensor>,
    ) -> Self::Plain {
        let toys = toys.iter().map(|toy| toy.take(&mut tensors)).collect();
        assert!(tensors.next().is_none());
        (name.clone().unwrap(), toys)
    }

    fn map(&self, change: impl Fn(&Tensor<f32>) -> Tensor<f32>) -> Self::Plain {
        let toy = |toy: &Toy| {
            (
                toy.name().clone(),
                change(toy.price()),
                map_values(toy.features(), &change),
            )
        };
        (self.name().clone(), self.toys().iter().map(toy).collect())
    }
}
