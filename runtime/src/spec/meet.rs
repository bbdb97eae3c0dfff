//! Compatibility: could one value fit two specs?

use std::sync::Arc;

use super::any::Presence;
use super::{AnySpec, Labels, Layout, MapSpec, RecordSpec, SpecEntry, SpecNode, TensorSpec};
use crate::base::scalar::Key;

impl AnySpec {
    /// Whether one value could fit both. It may say yes where none does, but never a wrong no.
    pub(crate) fn is_compatible(&self, other: &Self) -> bool {
        // A meet keeps the dim names of its left side only, so it is tried both ways round.
        let could_fit = |a: &Self, b: &Self| {
            a.meet(b)
                .is_some_and(|both| both.solved(Labels::None).is_ok())
        };
        // A spec that nothing fits is still compatible with its supertypes.
        self.is_subtype(other)
            || other.is_subtype(self)
            || (could_fit(self, other) && could_fit(other, self))
    }

    /// A spec that every value fitting both fits, with the dim names of `self`; `None` if there is no such value.
    fn meet(&self, other: &Self) -> Option<Self> {
        use SpecNode as N;
        Some(Self(match (&self.0, &other.0) {
            (N::Leaf(a_layout, a), N::Leaf(b_layout, b)) => {
                let layout = match (*a_layout, *b_layout) {
                    (Layout::Ragged(a), Layout::Ragged(b)) => Layout::Ragged(narrow(&a, &b)?),
                    (a, b) => (a == b).then_some(a)?,
                };
                let shape = a.shape.intersect(&b.shape.without_names())?;
                N::Leaf(layout, TensorSpec::of(narrow(&a.dtype, &b.dtype)?, shape))
            }
            (N::Shape(a), N::Shape(b)) if a.is_compatible_with(b) => N::Shape(a.clone()),
            (N::Static(ty, a), N::Static(other_ty, b)) if ty == other_ty => {
                N::Static(*ty, narrow(a, b)?)
            }
            (N::Record(a), N::Record(b)) if a.declaration.has_layout_of(&b.declaration) => {
                N::Record(meet_records(a, b)?)
            }
            (N::Recursive(a), N::Recursive(b)) if a == b => self.0.clone(),
            (N::Recursive(name), N::Record(record)) | (N::Record(record), N::Recursive(name))
                if *name == record.declaration.name =>
            {
                self.0.clone()
            }
            (N::Items(a), N::Items(b)) if a.len() == b.len() => N::Items(meet_all(a, b)?),
            (N::Items(a), N::Repeated(b)) => {
                N::Items(a.iter().map(|a| a.meet(b)).collect::<Option<_>>()?)
            }
            (N::Repeated(a), N::Items(b)) => {
                N::Items(b.iter().map(|b| a.meet(b)).collect::<Option<_>>()?)
            }
            (N::Repeated(a), N::Repeated(b)) => a
                .meet(b)
                .map_or(N::Items([].into()), |both| N::Repeated(both.into())),
            (N::Map(a), N::Map(b)) if a.key == b.key => N::Map(meet_maps(a, b)?),
            (
                N::Option {
                    none: a_none,
                    some: a,
                },
                N::Option {
                    none: b_none,
                    some: b,
                },
            ) => {
                let a = Presence::of_option(*a_none, a);
                let (some, none) = meet_slots(a, Presence::of_option(*b_none, b))?;
                N::Option {
                    none,
                    some: some.map(Arc::new),
                }
            }
            _ => return None,
        }))
    }
}

/// Combines two facts of which `None` means "any"; the outer `None` is a contradiction.
fn narrow<T: Clone + PartialEq>(a: &Option<T>, b: &Option<T>) -> Option<Option<T>> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => None,
        _ => Some(a.as_ref().or(b.as_ref()).cloned()),
    }
}

fn meet_records(a: &RecordSpec, b: &RecordSpec) -> Option<RecordSpec> {
    let mut both = RecordSpec {
        declaration: a.declaration.clone(),
        variants: Default::default(),
    };
    for (variant, ours) in &a.variants {
        if let Some(fields) = b.fields(*variant).and_then(|theirs| meet_all(ours, theirs)) {
            both.variants.push((*variant, fields));
        }
    }
    (!both.variants.is_empty()).then_some(both)
}

fn meet_maps(a: &MapSpec, b: &MapSpec) -> Option<MapSpec> {
    let mut entries = Vec::new();
    let mut add = |key: &Key, [ours, theirs]: [Presence<'_>; 2]| {
        let (spec, optional) = meet_slots(ours, theirs)?;
        entries.extend(spec.map(|spec| SpecEntry {
            key: key.clone(),
            spec,
            optional,
        }));
        Some(())
    };
    // A map that allows no other keys settles which can appear, so only its own are visited.
    let closed = [(a, b), (b, a)]
        .into_iter()
        .filter(|(map, _)| map.others.is_none());
    match closed.min_by_key(|(map, _)| map.entries.len()) {
        Some((map, wider)) if !map.lists_required_of(wider) => return None,
        Some((map, _)) => {
            for SpecEntry { key, .. } in map.entries.iter() {
                add(key, [a.slot(key), b.slot(key)])?;
            }
        }
        None => a
            .pair_with(b)
            .try_for_each(|(key, slots)| add(key, slots))?,
    }
    let others = a
        .others
        .as_ref()
        .zip(b.others.as_ref())
        .and_then(|(a, b)| a.meet(b));
    Some(MapSpec::new(a.key, entries.into(), others.map(Arc::new)))
}

fn meet_all(a: &[AnySpec], b: &[AnySpec]) -> Option<Arc<[AnySpec]>> {
    a.iter().zip(b).map(|(a, b)| a.meet(b)).collect()
}

/// What can be present, and whether it may be absent; `None` if it can be neither.
fn meet_slots(a: Presence<'_>, b: Presence<'_>) -> Option<(Option<AnySpec>, bool)> {
    let present = a.spec.zip(b.spec).and_then(|(a, b)| a.meet(b));
    let may_be_absent = a.may_be_absent && b.may_be_absent;
    (present.is_some() || may_be_absent).then_some((present, may_be_absent))
}
