use std::any::TypeId;
use std::fmt;

use super::{Record, StaticType};
use crate::field::{Field, RecordInfo, TypeInfo, declared_leaf, declared_spec};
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
    /// A struct, an enum or a tuple.
    Record {
        /// Its declaration.
        record: Record<'static>,
        /// The Rust type. A recursive type has the same one at each level.
        id: TypeId,
        /// For each variant, the type of each of its members.
        fields: Vec<Vec<Type>>,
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
            TypeInfo::Leaf(leaf) => TypeView::Leaf(leaf.layout.leaf_spec(declared_leaf(leaf, self.reach))),
            TypeInfo::Static(ty) => TypeView::Static(ty),
            TypeInfo::Shape => TypeView::Shape,
            TypeInfo::Record(info) => TypeView::Record {
                record: Record(&info.declaration),
                id: (info.id)(),
                fields: (0..info.fields.len()).map(|variant| field_types(info, variant)).collect(),
            },
            TypeInfo::Sequence { element, len } => TypeView::Sequence { item: inner(element()), len },
            TypeInfo::Map { key, value } => TypeView::Map { key, value: inner(value()) },
            TypeInfo::Option(some) => TypeView::Optional(inner(some())),
        }
    }
}

fn field_types(record: &'static RecordInfo, variant: usize) -> Vec<Type> {
    let fields = record.fields[variant].iter().zip(record.declaration.variants[variant].fields.iter());
    fields.map(|(field, declared)| Type { info: (field.describe)(), reach: Some(declared) }).collect()
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&declared_spec(self.info).title())
    }
}
