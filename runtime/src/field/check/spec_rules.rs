//! The declarations in a spec, for a value whose types may declare others, as after a change to their attributes.
//!
//! A tie then means the dim that the spec's nested declaration names, and not the nested value's own.

use crate::field::{RecordRef, Step, TypeInfo};
use crate::spec::{AnySpec, Declaration, SpecNode};

/// The part of a spec that describes a part of a value, which has its structure.
#[derive(Clone, Copy)]
pub(super) struct SpecRules<'a> {
    pub(super) whole: &'a AnySpec,
    pub(super) part: &'a AnySpec,
}

impl<'a> SpecRules<'a> {
    pub(super) fn declaration(self) -> Option<&'a Declaration> {
        match &self.part.0 {
            SpecNode::Record(record) => Some(&record.declaration),
            _ => None,
        }
    }

    pub(super) fn below(self, step: Step<'_>) -> Option<Self> {
        let part = match (&self.part.0, step) {
            (SpecNode::Record(spec), Step::Field(record, index)) => {
                spec.fields(record.variant)?.get(index)
            }
            (SpecNode::Items(items), Step::Index(index)) => items.get(index),
            (SpecNode::Repeated(element), _) => Some(&**element),
            (SpecNode::Map(map), Step::Key(key)) => map
                .entry(key)
                .map(|entry| &entry.spec)
                .or(map.others.as_deref()),
            (SpecNode::Option { some, .. }, _) => some.as_deref(),
            _ => None,
        }?;
        Some(Self { part, ..self })
    }

    pub(super) fn is_recursive(self) -> bool {
        matches!(self.part.0, SpecNode::Recursive(_))
    }

    /// Whether the spec has other attributes for the type of `record`, or for a type within it.
    #[cold]
    pub(super) fn redeclare(self, record: RecordRef<'_>) -> bool {
        let mut own = Vec::new();
        TypeInfo::Record(record.info).any_within(|info| {
            if let TypeInfo::Record(record) = info {
                own.push(&record.declaration);
            }
            false
        });
        self.whole.redeclares(&own)
    }
}
