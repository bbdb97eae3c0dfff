//! Specs from values.

use std::convert::Infallible;

use crate::base::error::Result;
use crate::field::{Field, Handle, Leaf, Node, Order};
use crate::spec::{AnySpec, Entry, MapSpec, RecordSpec, Shared, SpecNode, TensorSpec};

/// The exact spec of a value: its structure, statics, dtypes and dims.
///
/// ```
/// use extype::{Tensor, spec_of};
///
/// let value = (Tensor::from([[1u8, 2, 3]]), Some("left".to_string()));
/// assert_eq!(spec_of(&value).to_string(), r#"(u8[1, 3], Some("left"))"#);
/// ```
pub fn spec_of<T: Field>(value: &T) -> T::Spec {
    T::Spec::__from_any(exact_spec(value.__node()))
}

/// One spec for a whole data set: the [`merge`](crate::TypeSpec::merge) of every example's spec.
///
/// ```
/// use extype::{Tensor, infer_spec};
///
/// let examples = [vec![Tensor::from([[1, 2]])], vec![Tensor::from([[3, 4], [5, 6]]); 2]];
/// assert_eq!(infer_spec(&examples)?.to_string(), "[i32[_, 2]; _]");
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If there are no examples, or two have different dtypes at one path.
pub fn infer_spec<'a, T: Field>(examples: impl IntoIterator<Item = &'a T>) -> Result<T::Spec> {
    super::infer::merge_all(&mut examples.into_iter().map(|example| example.__node()))
        .map(T::Spec::__from_any)
}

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
                    Node::Leaf(leaf) => entries.push(Entry {
                        key,
                        spec: leaf.spec(),
                        optional: false,
                    }),
                    other => entries.push(Entry {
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

impl TensorSpec {
    /// The dtype and dims of a tensor of any leaf type.
    pub fn from_tensor(tensor: &impl Leaf) -> Self {
        spec_of(tensor)
    }

    /// The spec of each tensor, named by its position: `"0"`, `"1"` and so on.
    pub fn from_tensors<'a, L: Leaf>(tensors: impl IntoIterator<Item = &'a L>) -> Vec<Self> {
        let named =
            |(position, tensor): (usize, &L)| spec_of(tensor).with_name(position.to_string());
        tensors.into_iter().enumerate().map(named).collect()
    }
}
