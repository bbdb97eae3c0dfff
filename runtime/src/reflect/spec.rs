use super::{Record, Static, StaticType, Variant};
use crate::spec::{AnySpec, LeafSpec, SpecNode, TensorShape};

/// What a spec says at one place, with the specs of the children. Get it with [`SpecView::of`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SpecView<'a> {
    /// A dense, ragged or sparse tensor.
    Leaf(LeafSpec),
    /// A static of this type: one value, or any.
    Static(StaticType, Option<Static<'a>>),
    /// A `TensorShape` field.
    Shape(&'a TensorShape),
    /// A struct, an enum or a tuple: each variant that is allowed, with a spec for each of its members.
    Record(Vec<(Variant<'a>, &'a [AnySpec])>),
    /// A sequence of one length.
    Sequence(&'a [AnySpec]),
    /// A sequence of any length.
    Repeated(&'a AnySpec),
    /// A map.
    Map {
        /// `String` or an integer type.
        key: StaticType,
        /// The keys that it must have, ascending.
        required: Vec<(Static<'a>, &'a AnySpec)>,
        /// The keys that it may have, ascending.
        optional: Vec<(Static<'a>, &'a AnySpec)>,
        /// The spec under any other key, if there may be others.
        others: Option<&'a AnySpec>,
    },
    /// An `Option`.
    Optional {
        /// Whether it may be `None`.
        none: bool,
        /// What it holds, if it may be `Some`.
        some: Option<&'a AnySpec>,
    },
    /// Any value of the enclosing type that has this name.
    Recursive(&'a str),
}

impl<'a> SpecView<'a> {
    /// The top level of a spec. [`erase`](crate::TypeSpec::erase) gives any spec as an `AnySpec`.
    pub fn of(spec: &'a AnySpec) -> Self {
        match &spec.0 {
            SpecNode::Leaf(layout, whole) => Self::Leaf(layout.leaf_spec(whole.clone())),
            SpecNode::Static(ty, value) => {
                Self::Static(*ty, value.as_ref().map(|value| Static::of(value.as_ref())))
            }
            SpecNode::Shape(shape) => Self::Shape(shape),
            SpecNode::Record(spec) => {
                let record = Record(&spec.declaration);
                Self::Record(
                    spec.variants
                        .iter()
                        .map(|(index, fields)| {
                            (
                                Variant {
                                    record,
                                    index: *index,
                                },
                                &**fields,
                            )
                        })
                        .collect(),
                )
            }
            SpecNode::Items(items) => Self::Sequence(items),
            SpecNode::Repeated(item) => Self::Repeated(item),
            SpecNode::Map(map) => {
                let listed = |optional| {
                    let entries = map
                        .entries
                        .iter()
                        .filter(|entry| entry.optional == optional);
                    entries
                        .map(|entry| (Static::of_key(entry.key.as_ref()), &entry.spec))
                        .collect()
                };
                Self::Map {
                    key: map.key,
                    required: listed(false),
                    optional: listed(true),
                    others: map.others.as_deref(),
                }
            }
            SpecNode::Option { none, some } => Self::Optional {
                none: *none,
                some: some.as_deref(),
            },
            SpecNode::Recursive(name) => Self::Recursive(name),
        }
    }
}
