//! The one representation of specs.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Declaration, Shared, TensorShape, TensorSpec};
use crate::base::error::{Error, Result};
use crate::base::path::OwnedSegment;
use crate::base::scalar::{Key, KeyRef, OwnedStatic, StaticType};
use crate::base::text::Name;

/// The most levels that a spec or a value read from outside has.
pub(crate) const MAX_NESTING: usize = 128;

/// The spec of any type, with the type erased: a shared, immutable tree.
///
/// Every other spec is a typed handle on one. Get it with [`erase`](crate::TypeSpec::erase), and go back
/// with [`downcast`](Self::downcast).
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AnySpec(pub(crate) SpecNode);

/// One node of a spec.
///
/// A leaf holds only the dim names that the user wrote with `shape!`. Those of attributes stay
/// in their [`Declaration`], until `solve` copies them to the leaves.
#[derive(Clone, PartialEq, Eq, Hash)]
// A tag of its own is quicker to test than one hidden in a leaf.
#[repr(usize)]
pub(crate) enum SpecNode {
    Leaf(Layout, TensorSpec),
    Shape(TensorShape),
    /// `None` is any value.
    Static(StaticType, Option<OwnedStatic>),
    Record(RecordSpec),
    /// A sequence of known length.
    Items(Arc<[AnySpec]>),
    /// A sequence of any length.
    Repeated(Arc<AnySpec>),
    Map(MapSpec),
    /// At least one of the two is allowed.
    Option {
        none: bool,
        some: Option<Arc<AnySpec>>,
    },
    /// Any value of the enclosing type with this name.
    Recursive(Name),
}

/// How a leaf is made of dense tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    Dense,
    /// With this many ragged axes, if that is known.
    Ragged(Option<usize>),
    Sparse,
}

impl Layout {
    /// Whether every leaf of the layout `other` has this one.
    #[inline]
    pub(crate) fn admits(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Ragged(None), Self::Ragged(_)))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RecordSpec {
    pub(crate) declaration: Shared<Declaration>,
    /// The allowed variants, ascending, each with the specs of its fields.
    pub(crate) variants: SmallVec<[(usize, Arc<[AnySpec]>); 1]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct MapSpec {
    pub(crate) key: StaticType,
    /// By ascending key.
    pub(crate) entries: Arc<[SpecEntry]>,
    /// The spec under any other key, if there may be others.
    pub(crate) others: Option<Arc<AnySpec>>,
    /// How many entries are not optional. A map is then checked for them without a pass over
    /// all of `entries`.
    pub(crate) required: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SpecEntry {
    pub(crate) key: Key,
    pub(crate) spec: AnySpec,
    pub(crate) optional: bool,
}

impl RecordSpec {
    #[inline]
    pub(crate) fn single(
        declaration: Shared<Declaration>,
        variant: usize,
        fields: Arc<[AnySpec]>,
    ) -> Self {
        Self {
            declaration,
            variants: smallvec![(variant, fields)],
        }
    }

    /// The specs of a variant's fields, if the variant is allowed.
    #[inline]
    pub(crate) fn fields(&self, variant: usize) -> Option<&Arc<[AnySpec]>> {
        let position = self
            .variants
            .binary_search_by_key(&variant, |(index, _)| *index)
            .ok()?;
        Some(&self.variants[position].1)
    }
}

impl MapSpec {
    #[inline]
    pub(crate) fn new(
        key: StaticType,
        entries: Arc<[SpecEntry]>,
        others: Option<Arc<AnySpec>>,
    ) -> Self {
        let required = entries.iter().filter(|entry| !entry.optional).count();
        Self {
            key,
            entries,
            others,
            required,
        }
    }

    #[inline]
    pub(crate) fn entry(&self, key: KeyRef<'_>) -> Option<&SpecEntry> {
        let position = self
            .entries
            .binary_search_by(|entry| entry.key.as_ref().cmp(&key))
            .ok()?;
        Some(&self.entries[position])
    }

    /// Whether every map that fits has the same keys.
    pub(crate) fn has_fixed_keys(&self) -> bool {
        self.others.is_none() && self.required == self.entries.len()
    }

    pub(super) fn slot(&self, key: &Key) -> Presence<'_> {
        self.entry(key.as_ref())
            .map_or(self.other_slot(), SpecEntry::slot)
    }

    pub(super) fn other_slot(&self) -> Presence<'_> {
        Presence {
            spec: self.others.as_deref(),
            may_be_absent: true,
        }
    }

    /// Whether this map lists every key that `other` requires.
    pub(super) fn lists_required_of(&self, other: &Self) -> bool {
        let listed = self
            .entries
            .iter()
            .filter(|entry| !other.slot(&entry.key).may_be_absent);
        other.required == 0 || listed.count() == other.required
    }

    /// Each key that either map lists, ascending, with what each map says of it.
    pub(super) fn pair_with<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a Key, [Presence<'a>; 2])> {
        let mut ours = self.entries.iter().peekable();
        let mut theirs = other.entries.iter().peekable();
        std::iter::from_fn(move || {
            let upcoming = [ours.peek(), theirs.peek()].into_iter().flatten();
            let key = upcoming.map(|&entry| &entry.key).min()?;
            let has_key = |entry: &&SpecEntry| entry.key == *key;
            let our_slot = ours
                .next_if(has_key)
                .map_or(self.other_slot(), SpecEntry::slot);
            let their_slot = theirs
                .next_if(has_key)
                .map_or(other.other_slot(), SpecEntry::slot);
            Some((key, [our_slot, their_slot]))
        })
    }
}

impl SpecEntry {
    pub(super) fn slot(&self) -> Presence<'_> {
        Presence {
            spec: Some(&self.spec),
            may_be_absent: self.optional,
        }
    }
}

/// What a map says of one key, or an option of its content.
#[derive(Clone, Copy)]
pub(super) struct Presence<'a> {
    /// `None` if it cannot be present.
    pub(super) spec: Option<&'a AnySpec>,
    pub(super) may_be_absent: bool,
}

impl<'a> Presence<'a> {
    pub(super) fn of_option(none: bool, some: &'a Option<Arc<AnySpec>>) -> Self {
        Self {
            spec: some.as_deref(),
            may_be_absent: none,
        }
    }
}

/// The way from a spec to one child.
#[derive(Clone, Copy)]
pub(crate) enum SpecStep<'a> {
    Field {
        record: &'a RecordSpec,
        variant: usize,
        index: usize,
    },
    Index(usize),
    Key(&'a SpecEntry),
    /// To every element of a sequence, or under every other key of a map.
    Every,
    /// Into a `Some`.
    Inner {
        optional: bool,
    },
}

impl SpecStep<'_> {
    /// Whether every value that has the parent has this child.
    pub(crate) fn is_certain(self) -> bool {
        match self {
            Self::Field { record, .. } => record.variants.len() == 1,
            Self::Index(_) => true,
            Self::Key(&SpecEntry { optional, .. }) | Self::Inner { optional } => !optional,
            Self::Every => false,
        }
    }

    pub(crate) fn segment(self) -> Option<OwnedSegment> {
        match self {
            Self::Field {
                record,
                variant,
                index,
            } => record.declaration.variants[variant].fields[index].segment(),
            Self::Index(index) => Some(OwnedSegment::Index(index)),
            Self::Key(entry) => Some(OwnedSegment::Key(entry.key.clone())),
            Self::Every => Some(OwnedSegment::Every),
            Self::Inner { .. } => None,
        }
    }

    /// Moves an error from the child out to its parent.
    #[cold]
    pub(crate) fn locate(self, error: Error) -> Error {
        match (self, self.segment()) {
            (
                Self::Field {
                    record,
                    variant,
                    index,
                },
                _,
            ) => record.declaration.locate(variant, index, error),
            (_, Some(segment)) => error.under(segment),
            (_, None) => error,
        }
    }
}

impl AnySpec {
    pub(crate) fn dense(spec: TensorSpec) -> Self {
        Self(SpecNode::Leaf(Layout::Dense, spec))
    }

    /// Visits the children, in the order of leaves.
    pub(crate) fn for_each_child<'a>(&'a self, mut each: impl FnMut(SpecStep<'a>, &'a Self)) {
        match &self.0 {
            SpecNode::Record(record) => {
                for &(variant, ref fields) in &record.variants {
                    for (index, field) in fields.iter().enumerate() {
                        each(
                            SpecStep::Field {
                                record,
                                variant,
                                index,
                            },
                            field,
                        );
                    }
                }
            }
            SpecNode::Items(items) => {
                for (index, item) in items.iter().enumerate() {
                    each(SpecStep::Index(index), item);
                }
            }
            SpecNode::Repeated(element) => each(SpecStep::Every, element),
            SpecNode::Map(map) => {
                for entry in map.entries.iter() {
                    each(SpecStep::Key(entry), &entry.spec);
                }
                if let Some(others) = &map.others {
                    each(SpecStep::Every, others);
                }
            }
            SpecNode::Option {
                none,
                some: Some(inner),
            } => each(SpecStep::Inner { optional: *none }, inner),
            _ => {}
        }
    }

    /// What this spec says of the part that is one step down in another, if anything.
    pub(crate) fn child(&self, step: SpecStep<'_>) -> Option<&Self> {
        match (&self.0, step) {
            (SpecNode::Record(record), SpecStep::Field { variant, index, .. }) => {
                record.fields(variant)?.get(index)
            }
            (SpecNode::Items(items), SpecStep::Index(index)) => items.get(index),
            (SpecNode::Repeated(item), SpecStep::Index(_) | SpecStep::Every) => Some(item),
            (SpecNode::Map(map), SpecStep::Key(entry)) => map.slot(&entry.key).spec,
            (SpecNode::Map(map), SpecStep::Every) => map.others.as_deref(),
            (SpecNode::Option { some, .. }, SpecStep::Inner { .. }) => some.as_deref(),
            _ => None,
        }
    }

    /// Visits the children until one fails. An error gets the child's path.
    #[cfg(any(feature = "serde", feature = "ort"))]
    pub(crate) fn try_children<'a>(
        &'a self,
        mut each: impl FnMut(SpecStep<'a>, &'a Self) -> Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        self.for_each_child(|step, child| {
            if outcome.is_ok() {
                outcome = each(step, child).map_err(|error| step.locate(error));
            }
        });
        outcome
    }

    /// Whether `test` holds for this node or one below it.
    pub(crate) fn any_within(&self, test: &impl Fn(&SpecNode) -> bool) -> bool {
        let mut found = test(&self.0);
        self.for_each_child(|_, child| found = found || child.any_within(test));
        found
    }

    /// Whether this spec has one of these types, but with other attributes.
    pub(crate) fn redeclares(&self, known: &[&Declaration]) -> bool {
        self.any_within(&|node| {
            let SpecNode::Record(RecordSpec { declaration, .. }) = node else {
                return false;
            };
            let mut alike = known
                .iter()
                .filter(|known| known.has_layout_of(declaration))
                .peekable();
            alike.peek().is_some() && !alike.any(|known| known.is_same_as(declaration))
        })
    }

    /// This node with each child replaced, in the same order. An error gets the child's path.
    pub(crate) fn map_children<'a>(
        &'a self,
        mut replace: impl FnMut(SpecStep<'a>, &'a Self) -> Result<Self>,
    ) -> Result<Self> {
        let mut child = |step: SpecStep<'a>, spec: &'a Self| {
            replace(step, spec).map_err(|error| step.locate(error))
        };
        Ok(Self(match &self.0 {
            SpecNode::Record(record) => {
                let variants = record.variants.iter().map(|&(variant, ref fields)| {
                    let step = |index| SpecStep::Field {
                        record,
                        variant,
                        index,
                    };
                    Ok((
                        variant,
                        try_collect(fields.len(), |index| child(step(index), &fields[index]))?,
                    ))
                });
                let variants = variants.collect::<Result<_>>()?;
                SpecNode::Record(RecordSpec {
                    declaration: record.declaration.clone(),
                    variants,
                })
            }
            SpecNode::Items(items) => SpecNode::Items(try_collect(items.len(), |index| {
                child(SpecStep::Index(index), &items[index])
            })?),
            SpecNode::Repeated(element) => {
                SpecNode::Repeated(child(SpecStep::Every, element)?.into())
            }
            SpecNode::Map(map) => {
                let entries = map.entries.iter().map(|entry| {
                    let spec = child(SpecStep::Key(entry), &entry.spec)?;
                    Ok(SpecEntry {
                        key: entry.key.clone(),
                        spec,
                        optional: entry.optional,
                    })
                });
                let entries = entries.collect::<Result<_>>()?;
                let others = map
                    .others
                    .as_ref()
                    .map(|others| child(SpecStep::Every, others))
                    .transpose()?;
                SpecNode::Map(MapSpec::new(map.key, entries, others.map(Arc::new)))
            }
            SpecNode::Option {
                none,
                some: Some(inner),
            } => SpecNode::Option {
                none: *none,
                some: Some(child(SpecStep::Inner { optional: *none }, inner)?.into()),
            },
            childless => childless.clone(),
        }))
    }
}

/// Collects straight into one allocation. Collecting `Result`s would go through a `Vec`, as
/// their count is not known, so after an error the remaining places get a filler instead.
#[inline]
pub(super) fn try_collect(
    count: usize,
    mut make: impl FnMut(usize) -> Result<AnySpec>,
) -> Result<Arc<[AnySpec]>> {
    let filler = || {
        AnySpec(SpecNode::Option {
            none: true,
            some: None,
        })
    };
    let mut failure = None;
    let specs = (0..count).map(|index| match failure {
        Some(_) => filler(),
        None => make(index).unwrap_or_else(|error| {
            failure = Some(error);
            filler()
        }),
    });
    let specs = specs.collect();
    failure.map_or(Ok(specs), Err)
}
