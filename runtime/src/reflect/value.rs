use std::any::Any;
use std::convert::Infallible;
use std::fmt;

use super::{Record, Static, StaticType, Variant};
use crate::base::error::Result;
use crate::field::{Field, Node, Order, Read, check_again};
use crate::spec::{LeafSpec, TensorShape};
use crate::tensor::DynTensor;

/// A borrowed value of any type, or a part of one. A `Box` or an `Arc` reads as what it holds.
#[derive(Clone, Copy)]
pub struct Value<'a>(&'a dyn Read);

/// What a [`Value`] is, with its children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ValueView<'a> {
    /// A dense, ragged or sparse tensor, with its dtype and dims. [`Value::tensors`] gives the elements.
    Leaf(LeafSpec),
    /// A static value.
    Static(StaticType, Static<'a>),
    /// A `TensorShape` field.
    Shape(&'a TensorShape),
    /// A struct, an enum or a tuple.
    Record {
        /// The declaration of its fields.
        variant: Variant<'static>,
        /// One for each of the variant's members.
        fields: Vec<Value<'a>>,
    },
    /// A `Vec` or an array.
    Sequence(Vec<Value<'a>>),
    /// A map, by ascending key.
    Map(Vec<(Static<'a>, Value<'a>)>),
    /// An `Option`.
    Optional(Option<Value<'a>>),
}

impl<'a> Value<'a> {
    /// Borrows a value.
    pub fn of<T: Field>(value: &'a T) -> Self {
        Self(value.__erased())
    }

    /// Borrows a value that is about to be written or given to a model, after running its checks again. The
    /// module that defines a struct can skip them with a literal, and candle's tensors can change.
    ///
    /// # Errors
    ///
    /// If a part of the value fails its type's checks, or it nests too deep to be read again.
    pub fn checked<T: Field>(value: &'a T) -> Result<Self> {
        check_again(value.__erased()).map(|()| Self::of(value))
    }

    /// What the value is. It reads one level, and no elements.
    pub fn view(self) -> ValueView<'a> {
        let children = |count| {
            (0..count)
                .map(|index| Self(self.0.__child(index)))
                .collect()
        };
        match self.0.__node() {
            Node::Leaf(leaf) => ValueView::Leaf(leaf.layout().leaf_spec(leaf.tensor_spec())),
            Node::Static(ty, value) => ValueView::Static(ty, Static::of(value)),
            Node::Shape(shape) => ValueView::Shape(shape),
            Node::Record(record) => ValueView::Record {
                variant: Variant {
                    record: Record(record.declaration()),
                    index: record.variant,
                },
                fields: children(record.fields().len()),
            },
            Node::Sequence(items) => ValueView::Sequence(children(items.count())),
            Node::Map(map) => {
                let mut entries = Vec::with_capacity(map.count());
                let Ok(()) = map.try_values::<Infallible>(Order::ByKey, |&key, value| {
                    entries.push((Static::of_key(key), Self(value)));
                    Ok(())
                });
                ValueView::Map(entries)
            }
            Node::Option(inner) => ValueView::Optional(inner.map(Self)),
        }
    }

    /// The value's tensors on the host, as [`tree::flatten`](crate::tree::flatten) gives them. A dense leaf
    /// has one. A ragged one has its values, then the row splits of each ragged axis, the outermost first. A sparse
    /// one has its indices, values and dense shape, in that order.
    ///
    /// # Errors
    ///
    /// If a foreign leaf cannot be copied to the host.
    pub fn tensors(self) -> Result<Vec<DynTensor>> {
        self.0.tensors()
    }

    /// As [`tensors`](Self::tensors), for a binding whose callers go on computing with what they get.
    ///
    /// # Errors
    ///
    /// Also if a tensor has a gradient or is not on its backend's default device, since either would be lost.
    pub fn plain_tensors(self) -> Result<Vec<DynTensor>> {
        let (call, instead) = (
            "handing the elements over",
            "`tree::flatten` for the numbers alone",
        );
        self.0
            .try_leaves(&mut |leaf| leaf.refuse_round_trip(call, instead))?;
        self.tensors()
    }

    /// The value under its own type, such as a backend's tensor on its device.
    pub fn downcast<T: Any>(self) -> Option<&'a T> {
        (self.0 as &dyn Any).downcast_ref()
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.__node().title())
    }
}
