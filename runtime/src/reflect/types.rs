use std::any::TypeId;
use std::fmt;

use super::{Member, Record, StaticType, Variant};
use crate::field::{Field, LeafInfo, TypeInfo, declared_leaf, declared_spec};
use crate::spec::{FieldDeclaration, LeafSpec};

/// A field type, for when there is no value to read. That of a field knows the field's attributes.
#[derive(Clone, Copy)]
pub struct Type {
    info: TypeInfo,
    reach: Option<&'static FieldDeclaration>,
}

/// What a [`Type`] is, with the types of its children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TypeView {
    /// A dense, ragged or sparse tensor, with the dtype, the rank and the sizes that are fixed.
    Leaf(LeafSpec),
    /// A static value.
    Static(StaticType),
    /// A `TensorShape` field.
    Shape,
    /// A struct, an enum or a tuple. [`Type::fields`] gives the children.
    Record {
        /// Its declaration.
        record: Record<'static>,
        /// The Rust type. A recursive type has the same one at each level.
        id: TypeId,
    },
    /// A `Vec` or an array.
    Sequence {
        /// The type of the items.
        item: Type,
        /// The length, if it is fixed.
        len: Option<usize>,
    },
    /// A map.
    Map {
        /// `String` or an integer type.
        key: StaticType,
        /// The type of the values.
        value: Type,
    },
    /// An `Option`.
    Optional(Type),
}

impl Type {
    /// The type `T`.
    pub fn of<T: Field>() -> Self {
        Self { info: T::__describe(), reach: None }
    }

    /// What the type is. It reads one level, so it ends for a recursive type too.
    pub fn view(self) -> TypeView {
        let inner = |info| Self { info, ..self };
        match self.info {
            TypeInfo::Leaf(leaf) => TypeView::Leaf(self.leaf_spec(leaf)),
            TypeInfo::Static(ty) => TypeView::Static(ty),
            TypeInfo::Shape => TypeView::Shape,
            TypeInfo::Record(info) => TypeView::Record { record: Record(&info.declaration), id: (info.id)() },
            TypeInfo::Sequence { element, len } => TypeView::Sequence { item: inner(element()), len },
            TypeInfo::Map { key, value } => TypeView::Map { key, value: inner(value()) },
            TypeInfo::Option(some) => TypeView::Optional(inner(some())),
        }
    }

    /// The members of a record's variant, each with its type. That of a struct or a tuple is variant 0.
    /// It is empty if the type is no record, or has no such variant.
    pub fn fields(self, variant: usize) -> Vec<(Member<'static>, Self)> {
        let TypeInfo::Record(info) = self.info else { return Vec::new() };
        let Some(fields) = info.fields.get(variant) else { return Vec::new() };
        let members = Variant { record: Record(&info.declaration), index: variant }.members();
        let typed = members.zip(*fields).map(|(member, field)| {
            (member, Self { info: (field.describe)(), reach: Some(member.declared()) })
        });
        typed.collect()
    }

    fn leaf_spec(self, leaf: LeafInfo) -> LeafSpec {
        let mut whole = declared_leaf(leaf, self.reach);
        // A declared spec leaves out the axes around a `..`.
        if whole.shape.rank().is_none()
            && let Some(pattern) = self.reach.and_then(|field| field.pattern.as_ref())
        {
            whole.shape = pattern.outline();
        }
        leaf.layout.leaf_spec(whole)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&declared_spec(self.info).title())
    }
}
