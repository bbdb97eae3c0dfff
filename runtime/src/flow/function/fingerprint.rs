//! One hash for a value and for its exact spec, so that a call finds its specialisation without
//! building a spec.

use std::convert::Infallible;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;

use crate::base::dtype::DType;
use crate::base::scalar::KeyRef;
use crate::field::{LeafRef, Node, Order};
use crate::spec::{AnySpec, Layout, RAGGED, SpecNode};
use crate::tensor::DimVec;

/// A seeded hash of structure, statics, dtypes and dims.
#[derive(Default)]
pub(super) struct Fingerprints(RandomState);

impl Fingerprints {
    #[inline]
    pub(super) fn of_value(&self, value: Node<'_>) -> u64 {
        let mut hasher = self.0.build_hasher();
        self.child(&value, &mut hasher);
        hasher.finish()
    }

    /// The fingerprint of every value that fits `spec`, or `None` if they may differ.
    pub(super) fn of_spec(&self, spec: &AnySpec) -> Option<u64> {
        let mut hasher = self.0.build_hasher();
        self.spec(spec, &mut hasher).map(|()| hasher.finish())
    }

    #[inline(always)]
    fn child(&self, value: &Node<'_>, hasher: &mut impl Hasher) {
        match *value {
            Node::Leaf(leaf) => feed_leaf(leaf, hasher),
            _ => self.value(value, hasher),
        }
    }

    fn value(&self, value: &Node<'_>, hasher: &mut impl Hasher) {
        match *value {
            Node::Leaf(leaf) => feed_leaf(leaf, hasher),
            Node::Static(_, value) => value.hash(hasher),
            // A shape that is partly unknown has no exact specialisation to find.
            Node::Shape(shape) => feed_dims(shape.as_fully_defined().unwrap_or_default(), hasher),
            Node::Record(record) => {
                hasher.write_usize(record.variant);
                (0..record.fields().len())
                    .for_each(|index| self.child(&record.field(index), hasher));
            }
            Node::Sequence(items) => {
                hasher.write_usize(items.count());
                (0..items.count()).for_each(|index| self.child(&items.item(index), hasher));
            }
            Node::Map(map) => {
                // A sum does not depend on the order in which a `HashMap` gives its entries.
                let mut sum = 0u64;
                let Ok(()) = map.try_values(Order::Any, |&key, child| {
                    let mut entry = self.keyed(key);
                    self.child(&child.__node(), &mut entry);
                    sum = sum.wrapping_add(entry.finish());
                    Ok::<_, Infallible>(())
                });
                hasher.write_u64(sum);
            }
            Node::Option(inner) => {
                hasher.write_u8(inner.is_some().into());
                if let Some(inner) = inner {
                    self.child(&inner.__node(), hasher);
                }
            }
        }
    }

    fn spec(&self, spec: &AnySpec, hasher: &mut impl Hasher) -> Option<()> {
        match &spec.0 {
            SpecNode::Leaf(layout, leaf) => {
                let ragged_rank = if let Layout::Ragged(rank) = *layout {
                    rank?
                } else {
                    0
                };
                let shape = &leaf.shape;
                let rank = shape.rank()?;
                let dims = DimVec::from_fn(rank, |axis| shape.size(axis).unwrap_or(RAGGED));
                let is_ragged = |axis| (1..=ragged_rank).contains(&axis);
                let is_exact = (0..rank).all(|axis| shape.size(axis).is_none() == is_ragged(axis));
                if !is_exact {
                    return None;
                }
                feed_tensor(leaf.dtype?, &dims, hasher);
            }
            SpecNode::Static(_, value) => value.as_ref()?.hash(hasher),
            SpecNode::Shape(shape) => feed_dims(shape.as_fully_defined()?, hasher),
            SpecNode::Record(record) => {
                let [(variant, fields)] = &*record.variants else {
                    return None;
                };
                hasher.write_usize(*variant);
                fields
                    .iter()
                    .try_for_each(|field| self.spec(field, hasher))?;
            }
            SpecNode::Items(items) => {
                hasher.write_usize(items.len());
                items.iter().try_for_each(|item| self.spec(item, hasher))?;
            }
            SpecNode::Map(map) if map.has_fixed_keys() => {
                let mut sum = 0u64;
                for entry in map.entries.iter() {
                    let mut entry_hasher = self.keyed(entry.key.as_ref());
                    self.spec(&entry.spec, &mut entry_hasher)?;
                    sum = sum.wrapping_add(entry_hasher.finish());
                }
                hasher.write_u64(sum);
            }
            SpecNode::Option { none, some } if *none != some.is_some() => {
                hasher.write_u8(some.is_some().into());
                some.iter().try_for_each(|inner| self.spec(inner, hasher))?;
            }
            SpecNode::Repeated(_)
            | SpecNode::Recursive(_)
            | SpecNode::Map(_)
            | SpecNode::Option { .. } => {
                return None;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn keyed(&self, key: KeyRef<'_>) -> <RandomState as BuildHasher>::Hasher {
        let mut hasher = self.0.build_hasher();
        // The keys of one map are of one kind, and the hasher takes a string's length into account.
        match key {
            KeyRef::Int(number) => number.hash(&mut hasher),
            KeyRef::Str(text) => hasher.write(text.as_bytes()),
        }
        hasher
    }
}

#[inline(always)]
fn feed_leaf(leaf: LeafRef<'_>, hasher: &mut impl Hasher) {
    leaf.with_dims(|dims| feed_tensor(leaf.dtype(), dims, hasher));
}

#[inline(always)]
fn feed_tensor(dtype: DType, dims: &[usize], hasher: &mut impl Hasher) {
    hasher.write_usize(dims.len() << 8 | dtype as usize);
    dims.iter().for_each(|&size| hasher.write_usize(size));
}

fn feed_dims(dims: &[usize], hasher: &mut impl Hasher) {
    feed_tensor(DType::I64, dims, hasher);
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::*;
    use crate::field::{Field, SpecOf, TypeSpec, exact_spec};
    use crate::{Tensor, TensorShape};

    type Sample = (HashMap<String, Tensor<u8>>, Vec<Option<f32>>, TensorShape);

    fn sample(sizes: [usize; 2], items: &[Option<f32>], extent: usize) -> Sample {
        let tensors = ["a", "b"]
            .map(String::from)
            .into_iter()
            .zip(sizes.map(|size| vec![0; size].into()));
        (tensors.collect(), items.to_vec(), [extent].into())
    }

    #[test]
    fn a_value_and_its_exact_spec_agree_and_other_structures_differ() {
        let samples = [
            sample([1, 2], &[], 1),
            sample([2, 1], &[], 1),
            sample([1, 2], &[], 2),
            sample([1, 2], &[None], 1),
            sample([1, 2], &[Some(-0.0)], 1),
            sample([1, 2], &[Some(f32::NAN)], 1),
        ];
        let fingerprints = Fingerprints::default();
        let mut seen = HashSet::new();
        for value in samples.iter().map(Field::__node) {
            assert_eq!(
                fingerprints.of_spec(&exact_spec(value)),
                Some(fingerprints.of_value(value))
            );
            assert!(seen.insert(fingerprints.of_value(value)));
        }
        assert_eq!(
            fingerprints.of_spec(&SpecOf::<Sample>::declared().erase()),
            None
        );
    }
}
