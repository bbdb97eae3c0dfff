//! Describing: constant tables of a type, for when there is no value to read.

use std::any::{Any, TypeId};
use std::collections::HashSet;

use crate::base::dtype::{DType, Number};
use crate::base::error::Result;
use crate::base::scalar::{OwnedStatic, StaticType};

use crate::spec::{Declaration, Layout};

/// A child type. It is a function so that the tables of recursive types end.
pub type Describe = fn() -> TypeInfo;

/// The description of a [`Field`](crate::Field) type.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum TypeInfo {
    Leaf(LeafInfo),
    Static(StaticType),
    Shape,
    Record(&'static RecordInfo),
    /// An array has a `len`.
    Sequence {
        element: Describe,
        len: Option<usize>,
    },
    Map {
        key: StaticType,
        value: Describe,
    },
    Option(Describe),
}

#[derive(Clone, Copy)]
pub struct LeafInfo {
    pub(crate) id: fn() -> TypeId,
    /// The dense type that holds the elements: the leaf's own, or that of a composite's values.
    pub(crate) values: fn() -> TypeId,
    pub(crate) layout: Layout,
    pub(crate) dtype: Option<DType>,
    pub(crate) rank: Option<usize>,
    /// Whether its elements are in a `Tensor` or a `DynTensor`.
    pub(crate) is_ours: bool,
}

impl TypeInfo {
    /// The description of a field marked `opaque`.
    pub fn opaque() -> Self {
        Self::Static(StaticType::Opaque)
    }

    /// Whether `test` holds for this type or one within it. It sees each record once, so recursion ends.
    pub(crate) fn any_within(self, mut test: impl FnMut(Self) -> bool) -> bool {
        self.search(&mut test, &mut HashSet::new())
    }

    fn search(self, test: &mut dyn FnMut(Self) -> bool, seen: &mut HashSet<TypeId>) -> bool {
        match self {
            Self::Record(record) if !seen.insert((record.id)()) => false,
            _ if test(self) => true,
            Self::Record(record) => record
                .fields
                .iter()
                .copied()
                .flatten()
                .any(|field| (field.describe)().search(test, seen)),
            Self::Sequence { element: inner, .. }
            | Self::Map { value: inner, .. }
            | Self::Option(inner) => inner().search(test, seen),
            Self::Leaf(_) | Self::Static(_) | Self::Shape => false,
        }
    }
}

#[doc(hidden)]
pub struct RecordInfo {
    pub declaration: Declaration,
    pub id: fn() -> TypeId,
    /// By variant, then by field, as in the declaration.
    pub fields: &'static [&'static [FieldInfo]],
    /// Present with `#[extype(custom_batch)]`.
    pub batcher: Option<&'static CustomBatcher>,
}

#[doc(hidden)]
pub struct FieldInfo {
    pub describe: Describe,
    /// The attributes that are not part of specs.
    pub pad: Option<fn() -> OwnedStatic>,
    pub aliases: &'static [&'static str],
}

type AnyValue = Result<Box<dyn Any>>;

/// [`CustomBatch`](crate::CustomBatch) with the type erased.
#[doc(hidden)]
pub struct CustomBatcher {
    pub(crate) stack: fn(&[&dyn Any]) -> AnyValue,
    pub(crate) concat: fn(&[&dyn Any]) -> AnyValue,
    pub(crate) len: fn(&dyn Any) -> Result<usize>,
    pub(crate) index: fn(&dyn Any, usize) -> AnyValue,
    pub(crate) gather: fn(&dyn Any, &[usize]) -> AnyValue,
}

/// The `values` attribute of one field, with its `{..}` bounds worked out.
#[derive(Clone, PartialEq)]
#[doc(hidden)]
pub struct ValueRange {
    pub field: usize,
    pub start: ValueBound,
    pub end: ValueBound,
    pub is_inclusive: bool,
    /// As it is written.
    pub text: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
#[doc(hidden)]
pub enum ValueBound {
    Open,
    Number(Number),
    /// The slot of a dim name. While it has no size, it bounds nothing.
    Dim(usize),
}
