use std::any::TypeId;
use std::collections::HashSet;
use std::fmt;
use std::ops::RangeInclusive;

use super::{Member, Record, StaticType, Variant};
use crate::base::dtype::DType;
use crate::field::{Field, LeafInfo, TypeInfo, declared_leaf, declared_spec};
use crate::spec::{FieldDeclaration, LeafSpec, Length, SizeRange, Term};

/// A field type, for when there is no value to read. That of a field knows the field's attributes.
#[derive(Clone, Copy)]
pub struct Type {
    info: TypeInfo,
    reach: Option<&'static FieldDeclaration>,
    /// Unlike the other attributes, `len` stops at the first `Vec` or map.
    length: Option<&'static Length>,
    aliases: &'static [&'static str],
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
        Self {
            info: T::__describe(),
            reach: None,
            length: None,
            aliases: &[],
        }
    }

    /// What the type is. It reads one level, so it ends for a recursive type too.
    pub fn view(self) -> TypeView {
        let inner = |info| Self {
            info,
            length: None,
            ..self
        };
        match self.info {
            TypeInfo::Leaf(leaf) => TypeView::Leaf(self.leaf_spec(leaf)),
            TypeInfo::Static(ty) => TypeView::Static(ty),
            TypeInfo::Shape => TypeView::Shape,
            TypeInfo::Record(info) => TypeView::Record {
                record: Record(&info.declaration),
                id: (info.id)(),
            },
            TypeInfo::Sequence { element, len } => TypeView::Sequence {
                item: inner(element()),
                len,
            },
            TypeInfo::Map { key, value } => TypeView::Map {
                key,
                value: inner(value()),
            },
            TypeInfo::Option(some) => TypeView::Optional(Self {
                info: some(),
                ..self
            }),
        }
    }

    /// The members of a record's variant, each with its type. That of a struct or a tuple is variant 0.
    /// It is empty if the type is no record, or has no such variant.
    pub fn fields(self, variant: usize) -> Vec<(Member<'static>, Self)> {
        let TypeInfo::Record(info) = self.info else {
            return Vec::new();
        };
        let Some(fields) = info.fields.get(variant) else {
            return Vec::new();
        };
        let members = Variant {
            record: Record(&info.declaration),
            index: variant,
        }
        .members();
        let typed = members.zip(*fields).map(|(member, field)| {
            let declared = member.declared();
            let length = declared.len.as_deref();
            (
                member,
                Self {
                    info: (field.describe)(),
                    reach: Some(declared),
                    length,
                    aliases: field.aliases,
                },
            )
        });
        typed.collect()
    }

    /// The further names that its field may have in a file, from `alias`. A file must use only one name.
    pub fn aliases(self) -> &'static [&'static str] {
        self.aliases
    }

    /// The type of each field that has this dotted name, such as `layers.0.rate`, also under an alias.
    /// The variants of an enum may give several.
    pub fn fields_at(self, name: &str) -> Vec<Self> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![(self, name)];
        while let Some((ty, rest)) = pending.pop() {
            match ty.view() {
                TypeView::Optional(inner) => pending.push((inner, rest)),
                TypeView::Sequence { item, .. } | TypeView::Map { value: item, .. } => {
                    pending.extend(rest.split_once('.').map(|(_, rest)| (item, rest)));
                }
                TypeView::Record { record, id } if seen.insert((id, rest.len())) => {
                    for (member, field) in record.variants().flat_map(|at| ty.fields(at.index)) {
                        pending.extend(member.key().is_none().then_some((field, rest)));
                        for key in member.key().iter().chain(field.aliases) {
                            match rest.strip_prefix(key) {
                                Some("") => found.push(field),
                                Some(below) => pending
                                    .extend(below.strip_prefix('.').map(|rest| (field, rest))),
                                None => {}
                            }
                        }
                    }
                }
                _ => {}
            }
        }
        found
    }

    #[cfg(feature = "ort")]
    pub(crate) fn may_hold_tensors(self) -> bool {
        self.info
            .any_within(|info| matches!(info, TypeInfo::Leaf(_)))
    }

    /// The dtypes that a tensor may have, by its type and its field's `dtype`. It is empty for other types.
    pub fn dtypes(self) -> Vec<DType> {
        let TypeInfo::Leaf(leaf) = self.info else {
            return Vec::new();
        };
        let rule = self.reach.and_then(|field| field.dtype);
        let is_allowed = |dtype| {
            leaf.dtype.is_none_or(|own| own == dtype) && rule.is_none_or(|rule| rule.admits(dtype))
        };
        DType::ALL
            .iter()
            .copied()
            .filter(|&dtype| is_allowed(dtype))
            .collect()
    }

    /// The sizes that its field's `shape` allows on one axis of a tensor, as far as constants say. `axis`
    /// counts the axes of the shape in its view, without the `..`.
    pub fn sizes(self, axis: usize) -> RangeInclusive<usize> {
        let pattern = self.reach.and_then(|field| field.pattern.as_ref());
        let (TypeInfo::Leaf(leaf), Some(pattern)) = (self.info, pattern) else {
            return ANY_SIZE;
        };
        // A type of fixed rank spells the `..` out.
        let spare = leaf
            .rank
            .and_then(|rank| pattern.spare_axes(rank))
            .unwrap_or(0);
        let index = (0..pattern.axes.len()).find(|&index| pattern.axis_of(index, spare) == axis);
        index.map_or(ANY_SIZE, |index| {
            constant_bounds(&pattern.axes[index], pattern.range_of(index))
        })
    }

    /// The lengths that an array's type, or the `len` of a `Vec` or a map, allows, as far as constants say.
    pub fn lengths(self) -> RangeInclusive<usize> {
        match (self.info, self.length) {
            (TypeInfo::Sequence { len: Some(len), .. }, _) => len..=len,
            (_, Some(length)) => constant_bounds(&length.size, length.range.as_ref()),
            (_, None) => ANY_SIZE,
        }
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

const ANY_SIZE: RangeInclusive<usize> = 0..=usize::MAX;

fn constant_bounds(size: &Term, range: Option<&SizeRange>) -> RangeInclusive<usize> {
    let Some(range) = range else {
        return size.constant().map_or(ANY_SIZE, |size| size..=size);
    };
    let end = range
        .end
        .constant()
        .map(|end| end.saturating_sub(usize::from(!range.is_inclusive)));
    range.start.constant().unwrap_or(0)..=end.unwrap_or(usize::MAX)
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&declared_spec(self.info).title())
    }
}
