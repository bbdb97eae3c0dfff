//! Specs from values.

use std::convert::Infallible;

use crate::field::{Node, Order};
use crate::spec::{AnySpec, MapSpec, RecordSpec, Shared, SpecEntry, SpecNode};

#[inline(always)]
pub(crate) fn exact_spec(node: Node<'_>) -> AnySpec {
    match node {
        Node::Leaf(leaf) => leaf.spec(),
        _ => AnySpec(exact_branch(node)),
    }
}

fn exact_branch(node: Node<'_>) -> SpecNode {
    match node {
        Node::Leaf(leaf) => leaf.spec().0,
        Node::Static(ty, value) => SpecNode::Static(ty, Some(value.into_owned())),
        Node::Shape(shape) => SpecNode::Shape(shape.clone()),
        Node::Record(record) => {
            let fields = (0..record.fields().len())
                .map(|index| exact_spec(record.field(index)))
                .collect();
            SpecNode::Record(RecordSpec::single(
                Shared::Static(record.declaration()),
                record.variant,
                fields,
            ))
        }
        Node::Sequence(items) => SpecNode::Items(
            (0..items.count())
                .map(|index| exact_spec(items.item(index)))
                .collect(),
        ),
        Node::Map(map) => {
            let mut entries = Vec::with_capacity(map.count());
            let Ok(()) = map.try_values(Order::ByKey, |key, child| {
                let key = key.to_key();
                // Two arms, so that the compiler writes a leaf's entry straight into the list.
                match &child.__node() {
                    Node::Leaf(leaf) => entries.push(SpecEntry {
                        key,
                        spec: leaf.spec(),
                        optional: false,
                    }),
                    other => entries.push(SpecEntry {
                        key,
                        spec: exact_spec(*other),
                        optional: false,
                    }),
                }
                Ok::<_, Infallible>(())
            });
            SpecNode::Map(MapSpec::new(map.key_type(), entries.into(), None))
        }
        Node::Option(inner) => SpecNode::Option {
            none: inner.is_none(),
            some: inner.map(|inner| exact_spec(inner.__node()).into()),
        },
    }
}
