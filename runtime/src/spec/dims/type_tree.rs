//! The structure of a type, as far as rows and dim names need it.

use std::collections::HashSet;
use std::hash::Hash;

use crate::spec::{AnySpec, Declaration, Shared, SpecNode};

/// A type, or what some specs show of one.
pub(crate) trait TypeTree: Clone {
    /// Tells records apart, so that a walk over a recursive type ends.
    type Id: Copy + Eq + Hash;

    fn node(&self) -> TypeNode<Self>;
}

pub(crate) enum TypeNode<T: TypeTree> {
    /// Also a `TensorShape`, which is batched like one.
    Tensor,
    Static,
    Record(RecordType<T>),
    Vec(T),
    Array(T),
    Map(T),
    Option(T),
}

pub(crate) struct RecordType<T: TypeTree> {
    pub(crate) id: T::Id,
    pub(crate) declaration: Shared<Declaration>,
    /// By variant, then by field.
    pub(crate) fields: Vec<Vec<T>>,
}

/// Visits a type and those within it. `enter` says whether to go into a node's children, and gets a flag
/// that is true below a `shared` field.
fn visit<T: TypeTree>(root: &T, mut enter: impl FnMut(&TypeNode<T>, bool) -> bool) {
    let mut seen = HashSet::new();
    let mut waiting = vec![(root.clone(), false)];
    while let Some((tree, is_shared)) = waiting.pop() {
        let node = tree.node();
        let is_repeated =
            matches!(&node, TypeNode::Record(record) if !seen.insert((record.id, is_shared)));
        if is_repeated || !enter(&node, is_shared) {
            continue;
        }
        match node {
            TypeNode::Record(RecordType {
                declaration,
                fields,
                ..
            }) => {
                let declared = declaration
                    .variants
                    .iter()
                    .flat_map(|variant| variant.fields.iter());
                let children = fields.into_iter().flatten().zip(declared);
                waiting
                    .extend(children.map(|(child, field)| (child, is_shared || field.is_shared)));
            }
            TypeNode::Vec(inner)
            | TypeNode::Array(inner)
            | TypeNode::Map(inner)
            | TypeNode::Option(inner) => {
                waiting.push((inner, is_shared));
            }
            TypeNode::Tensor | TypeNode::Static => {}
        }
    }
}

/// The structs that the `dims` of a field reach, each with whether it is `shared` on the way. Those with their
/// own batching are left out, as no rule for rows looks inside them.
pub(super) fn structs_within<T: TypeTree>(field: &T) -> Vec<(RecordType<T>, bool)> {
    let mut found = Vec::new();
    visit(field, |node, is_shared| match node {
        TypeNode::Record(record) if !record.declaration.passes_ties_on() => {
            let RecordType {
                id,
                declaration,
                fields,
            } = record;
            if !declaration.custom_batch {
                let copy = RecordType {
                    id: *id,
                    declaration: declaration.clone(),
                    fields: fields.clone(),
                };
                found.push((copy, is_shared));
            }
            false
        }
        _ => true,
    });
    found
}

/// What the values of a type may hold. The variant of an enum counts as a static.
#[derive(Default)]
pub(super) struct Holdings {
    pub(super) tensors: bool,
    pub(super) statics: bool,
}

pub(super) fn holdings<T: TypeTree>(tree: &T) -> Holdings {
    let mut held = Holdings::default();
    visit(tree, |node, _| {
        match node {
            TypeNode::Tensor => held.tensors = true,
            TypeNode::Static => held.statics = true,
            TypeNode::Record(record) => held.statics |= record.declaration.is_enum,
            _ => {}
        }
        true
    });
    held
}

/// All the specs at one place, such as one for each item of a sequence.
impl TypeTree for Vec<&AnySpec> {
    type Id = *const AnySpec;

    fn node(&self) -> TypeNode<Self> {
        let content = || {
            let mut children = Vec::new();
            self.iter()
                .for_each(|spec| spec.for_each_child(|_, child| children.push(child)));
            children
        };
        // Where the specs show nothing, as inside a `None`, no walk over them arrives.
        let Some(&first) = self
            .iter()
            .find(|spec| !matches!(spec.0, SpecNode::Recursive(_)))
        else {
            return TypeNode::Tensor;
        };
        match &first.0 {
            SpecNode::Leaf(..) | SpecNode::Shape(_) | SpecNode::Recursive(_) => TypeNode::Tensor,
            SpecNode::Static(..) => TypeNode::Static,
            // A spec of a known length does not say whether it is of a `Vec`.
            SpecNode::Items(_) => TypeNode::Array(content()),
            SpecNode::Repeated(_) => TypeNode::Vec(content()),
            SpecNode::Map(_) => TypeNode::Map(content()),
            SpecNode::Option { .. } => TypeNode::Option(content()),
            SpecNode::Record(record) => {
                let variants = record.declaration.variants.iter().enumerate();
                let fields = variants.map(|(variant, declared)| {
                    (0..declared.fields.len())
                        .map(|index| specs_of_field(self, variant, index))
                        .collect()
                });
                let declaration = record.declaration.clone();
                TypeNode::Record(RecordType {
                    id: first,
                    declaration,
                    fields: fields.collect(),
                })
            }
        }
    }
}

fn specs_of_field<'a>(records: &[&'a AnySpec], variant: usize, index: usize) -> Vec<&'a AnySpec> {
    let field = |spec: &&'a AnySpec| match &spec.0 {
        SpecNode::Record(record) => record.fields(variant)?.get(index),
        _ => None,
    };
    records.iter().filter_map(field).collect()
}
