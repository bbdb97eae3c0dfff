//! The least spec that accepts what either of two specs accepts.

use std::sync::Arc;

use super::any::{Presence, try_collect};
use super::{AnySpec, Layout, MapSpec, RecordSpec, SpecEntry, SpecNode, TensorSpec};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::OwnedSegment;
use crate::base::text::Name;

/// How far a join may widen. Each allows what the one before does.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Join {
    /// Shapes only, as TensorFlow does. Anything else must agree, or be open on one side already.
    Shapes,
    /// Lengths, keys, options, variants and statics too.
    Structure,
    /// Dtypes too: for the elements of a sequence of any length.
    Elements,
}

impl AnySpec {
    pub(crate) fn join(&self, other: &Self, how: Join) -> Result<Self> {
        use SpecNode as N;
        let clash = || clash(self, other);
        let open = how >= Join::Structure;
        Ok(Self(match (&self.0, &other.0) {
            (N::Leaf(a_layout, a), N::Leaf(b_layout, b)) => {
                let layout = match (*a_layout, *b_layout) {
                    (Layout::Ragged(a), Layout::Ragged(b)) => {
                        Layout::Ragged(widen(&a, &b, open).ok_or_else(clash)?)
                    }
                    (a, b) if a == b => a,
                    _ => return Err(clash()),
                };
                let dtype = widen(&a.dtype, &b.dtype, how == Join::Elements).ok_or_else(clash)?;
                let shape = a.shape.most_specific_compatible_shape(&b.shape);
                let has_one_name = !a.name.is_empty() && a.name == b.name;
                let name = if has_one_name {
                    a.name.clone()
                } else {
                    Name::new_static("")
                };
                let optional = a.optional || b.optional;
                N::Leaf(
                    layout,
                    TensorSpec {
                        dtype,
                        shape,
                        name,
                        optional,
                    },
                )
            }
            (N::Shape(a), N::Shape(b)) => N::Shape(a.most_specific_compatible_shape(b)),
            (N::Static(ty, a), N::Static(other_ty, b)) if ty == other_ty => {
                N::Static(*ty, widen(a, b, open).ok_or_else(clash)?)
            }
            (N::Record(a), N::Record(b)) if a.declaration == b.declaration => {
                let covers = |a: &RecordSpec, b: &RecordSpec| {
                    b.variants.iter().all(|(at, _)| a.fields(*at).is_some())
                };
                if !(open || covers(a, b) || covers(b, a)) {
                    return Err(clash());
                }
                N::Record(join_records(a, b, how)?)
            }
            (N::Recursive(a), N::Recursive(b)) if a == b => N::Recursive(a.clone()),
            (N::Recursive(name), N::Record(record)) | (N::Record(record), N::Recursive(name))
                if *name == record.declaration.name =>
            {
                N::Recursive(name.clone())
            }
            (N::Items(a), N::Items(b)) if a.len() == b.len() => {
                N::Items(try_collect(a.len(), |index| {
                    a[index]
                        .join(&b[index], how)
                        .map_err(|error| error.under(OwnedSegment::Index(index)))
                })?)
            }
            (N::Items(_), N::Items(_)) if !open => return Err(clash()),
            (N::Items(_) | N::Repeated(_), N::Items(_) | N::Repeated(_)) => {
                // The side of any length goes first, so that the items may differ wherever its
                // element is open.
                let (a, b) = if let N::Repeated(_) = other.0 {
                    (other, self)
                } else {
                    (self, other)
                };
                let elements: Vec<_> = a.elements().iter().chain(b.elements()).collect();
                let (&first, rest) = elements.split_first().ok_or_else(clash)?;
                let element = if open {
                    join_elements(&elements)
                } else {
                    // Most items add nothing, and a join would copy the whole element spec for each.
                    rest.iter().try_fold(first.clone(), |element, next| {
                        if element.absorbs(next) {
                            Ok(element)
                        } else {
                            element.join(next, how)
                        }
                    })
                };
                N::Repeated(
                    element
                        .map_err(|error| error.under(OwnedSegment::Every))?
                        .into(),
                )
            }
            (N::Map(a), N::Map(b)) if a.key == b.key => N::Map(join_maps(a, b, how)?),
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
                let b = Presence::of_option(*b_none, b);
                if !open && a.excludes(b) {
                    return Err(clash());
                }
                N::Option {
                    none: *a_none || *b_none,
                    some: join_present(a.spec, b.spec, how)?.map(Arc::new),
                }
            }
            _ => return Err(clash()),
        }))
    }

    /// Whether a join of shapes certainly gives `self` again. The time that this takes grows
    /// with `other`, however large `self` is.
    fn absorbs(&self, other: &Self) -> bool {
        use SpecNode as N;
        let all = |a: &[Self], b: &[Self]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.absorbs(b))
        };
        let fits = |a: Presence<'_>, b: Presence<'_>| {
            (a.may_be_absent || !b.may_be_absent)
                && b.spec.is_none_or(|b| a.spec.is_some_and(|a| a.absorbs(b)))
        };
        match (&self.0, &other.0) {
            (N::Map(a), N::Map(b)) => {
                a.key == b.key
                    && b.others.is_none()
                    && b.lists_required_of(a)
                    && b.entries
                        .iter()
                        .all(|entry| fits(a.slot(&entry.key), entry.slot()))
            }
            (N::Record(a), N::Record(b)) => {
                a.declaration == b.declaration
                    && b.variants
                        .iter()
                        .all(|(at, b)| a.fields(*at).is_some_and(|a| all(a, b)))
            }
            (N::Items(a), N::Items(b)) => all(a, b),
            (N::Repeated(a), N::Items(b)) => b.iter().all(|b| a.absorbs(b)),
            (
                N::Option {
                    none: a_none,
                    some: a,
                },
                N::Option {
                    none: b_none,
                    some: b,
                },
            ) => fits(
                Presence::of_option(*a_none, a),
                Presence::of_option(*b_none, b),
            ),
            (N::Leaf(..) | N::Shape(_) | N::Static(..) | N::Recursive(_), _) => self
                .join(other, Join::Shapes)
                .is_ok_and(|joined| joined == *self),
            _ => false,
        }
    }

    /// The specs that a sequence's elements have.
    pub(super) fn elements(&self) -> &[Self] {
        match &self.0 {
            SpecNode::Items(items) => items,
            SpecNode::Repeated(element) => std::slice::from_ref(element),
            _ => &[],
        }
    }
}

impl Presence<'_> {
    /// Whether one of the two must be present and the other cannot be.
    fn excludes(self, other: Self) -> bool {
        (self.spec.is_none() && !other.may_be_absent)
            || (other.spec.is_none() && !self.may_be_absent)
    }
}

/// Joins one or more specs by halves, as a fold would copy a growing map once for each element.
fn join_elements(elements: &[&AnySpec]) -> Result<AnySpec> {
    if let &[only] = elements {
        return Ok(only.clone());
    }
    let (left, right) = elements.split_at(elements.len() / 2);
    join_elements(left)?.join(&join_elements(right)?, Join::Elements)
}

#[cold]
fn clash(a: &AnySpec, b: &AnySpec) -> Error {
    let a = a.title();
    let b = b.title();
    let detail = if a == b {
        ", which is declared differently"
    } else {
        ""
    };
    Error::new(
        ErrorKind::Incompatible,
        format_args!("no common spec: expected {a}, found {b}{detail}"),
    )
}

/// Joins two facts of which `None` means "any". Two that differ become "any" only if `may_differ`.
#[inline]
fn widen<T: Clone + PartialEq>(
    a: &Option<T>,
    b: &Option<T>,
    may_differ: bool,
) -> Option<Option<T>> {
    match (a, b) {
        (Some(a), Some(b)) if a == b => Some(Some(a.clone())),
        (Some(_), Some(_)) if !may_differ => None,
        _ => Some(None),
    }
}

#[inline]
fn join_present(a: Option<&AnySpec>, b: Option<&AnySpec>, how: Join) -> Result<Option<AnySpec>> {
    match (a, b) {
        (Some(a), Some(b)) => a.join(b, how).map(Some),
        _ => Ok(a.or(b).cloned()),
    }
}

fn join_records(a: &RecordSpec, b: &RecordSpec, how: Join) -> Result<RecordSpec> {
    let mut joined = RecordSpec {
        declaration: a.declaration.clone(),
        variants: Default::default(),
    };
    for &(variant, ref ours) in &a.variants {
        let fields = match b.fields(variant) {
            None => ours.clone(),
            Some(theirs) => try_collect(ours.len(), |index| {
                ours[index]
                    .join(&theirs[index], how)
                    .map_err(|error| a.declaration.locate(variant, index, error))
            })?,
        };
        joined.variants.push((variant, fields));
    }
    if a.declaration.is_enum {
        let only_theirs = b
            .variants
            .iter()
            .filter(|(variant, _)| a.fields(*variant).is_none());
        joined.variants.extend(only_theirs.cloned());
        joined.variants.sort_by_key(|(variant, _)| *variant);
    }
    Ok(joined)
}

fn join_maps(a: &MapSpec, b: &MapSpec, how: Join) -> Result<MapSpec> {
    let others = join_present(a.others.as_deref(), b.others.as_deref(), how);
    let others = others.map_err(|error| error.under(OwnedSegment::Every))?;
    let mut entries = Vec::with_capacity(a.entries.len().max(b.entries.len()));
    for (key, [ours, theirs]) in a.pair_with(b) {
        let located = |error: Error| error.under(OwnedSegment::Key(key.clone()));
        if how == Join::Shapes && ours.excludes(theirs) {
            let message = "no common spec: expected the key in both maps, found it in one";
            return Err(located(Error::new(ErrorKind::Incompatible, message)));
        }
        let optional = ours.may_be_absent || theirs.may_be_absent;
        match join_present(ours.spec, theirs.spec, how).map_err(located)? {
            // An entry that says no more than `others` is left out, so that equal specs look alike.
            Some(spec) if !(optional && others.as_ref() == Some(&spec)) => {
                entries.push(SpecEntry {
                    key: key.clone(),
                    spec,
                    optional,
                });
            }
            _ => {}
        }
    }
    Ok(MapSpec::new(a.key, entries.into(), others.map(Arc::new)))
}
