//! The [`DimMap`] of each type, made at its first use.

use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use super::TypeInfo;
use crate::spec::{DimMap, RecordType, Shared, TypeNode, TypeTree};

/// A hash table that only grows, so that reading it takes no lock. A `static` in a generic function would not
/// do, as all its instantiations share it.
static MAPS: [OnceLock<Box<KnownMap>>; 256] = [const { OnceLock::new() }; 256];

struct KnownMap {
    id: TypeId,
    map: DimMap,
    next: OnceLock<Box<Self>>,
}

#[inline]
pub(crate) fn dim_map_under(id: TypeId, describe: impl Fn() -> TypeInfo) -> &'static DimMap {
    let hash = foldhash::fast::FixedState::default().hash_one(id);
    let mut link = &MAPS[hash as usize % MAPS.len()];
    loop {
        let known = link.get_or_init(|| KnownMap::new(id, describe()));
        if known.id == id {
            return &known.map;
        }
        link = &known.next;
    }
}

impl KnownMap {
    #[cold]
    fn new(id: TypeId, info: TypeInfo) -> Box<Self> {
        Box::new(Self {
            id,
            map: DimMap::new(&info),
            next: OnceLock::new(),
        })
    }
}

impl TypeTree for TypeInfo {
    type Id = TypeId;

    fn node(&self) -> TypeNode<Self> {
        match *self {
            Self::Leaf(_) | Self::Shape => TypeNode::Tensor,
            Self::Static(_) => TypeNode::Static,
            Self::Sequence { element, len: None } => TypeNode::Vec(element()),
            Self::Sequence { element, .. } => TypeNode::Array(element()),
            Self::Map { value, .. } => TypeNode::Map(value()),
            Self::Option(inner) => TypeNode::Option(inner()),
            Self::Record(record) => {
                let variants = record.fields.iter();
                TypeNode::Record(RecordType {
                    id: (record.id)(),
                    declaration: Shared::Static(&record.declaration),
                    fields: variants
                        .map(|fields| fields.iter().map(|field| (field.describe)()).collect())
                        .collect(),
                })
            }
        }
    }
}
