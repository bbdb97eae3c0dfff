//! A value against a spec. Neither answer allocates; an explanation is a second, slower walk.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::patterns::check_against;
use super::{Bindings, LeafRef, Mapping, Node, Order, RecordRef, Step};
use crate::error::{Error, ErrorKind, Result};
use crate::path::Path;
use crate::spec::{
    AnySpec, Layout, MapSpec, RAGGED, RecordSpec, SpecNode, TensorShape, TensorSpec, axis_around,
};
use crate::tensor::{DimVec, DynTensor, same_dims, wrong_dtype};
use crate::text::{Name, few};

/// What is asked of a `TensorShape` field, the only part of a value that can be partly unknown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fit {
    Certain,
    Possible,
}

/// A mismatch, with its explanation if one was asked for.
type Outcome = Result<(), Option<Error>>;

/// Up to this many names, a linear search is quickest and needs no allocation.
const FEW_NAMES: usize = 12;

struct Walk<'s, const EXPLAIN: bool> {
    fit: Fit,
    /// The hand-written names that are bound so far.
    names: SmallVec<[(&'s Name, DimVec); FEW_NAMES]>,
    /// The positions of those after the first few.
    more_names: Option<HashMap<&'s Name, usize>>,
    /// To explain with: where the walk is, and where each name was bound.
    path: Path,
    origins: Vec<String>,
}

impl AnySpec {
    #[inline]
    pub(crate) fn admits(&self, value: Node<'_>, fit: Fit) -> bool {
        Walk::<false>::new(fit).node(self, &value).is_ok()
    }

    /// Holds a value to a signature or an invariant: any mismatch is `Incompatible`, and says `place`.
    #[inline]
    pub(crate) fn require(&self, value: Node<'_>, place: impl std::fmt::Display) -> Result<()> {
        if self.admits(value, Fit::Certain) {
            return Ok(());
        }
        self.check_node(value)
            .map(drop)
            .map_err(|error| error.with_kind(ErrorKind::Incompatible).context(place))
    }

    pub(crate) fn check_node(&self, value: Node<'_>) -> Result<Bindings> {
        let mut walk = Walk::<false>::new(Fit::Certain);
        if walk.node(self, &value).is_err() {
            let explained = Walk::<true>::new(Fit::Certain).node(self, &value).err().flatten();
            return Err(explained
                .unwrap_or_else(|| Error::mismatch(ErrorKind::Structure, self.title(), value.title())));
        }
        let mut bindings =
            Bindings(walk.names.drain(..).map(|(name, sizes)| (name.clone(), sizes)).collect());
        if let (SpecNode::Record(spec), Node::Record(record)) = (&self.0, value) {
            check_against(&spec.declaration, record, Some(&mut bindings))?;
        }
        Ok(bindings)
    }
}

impl<'s, const EXPLAIN: bool> Walk<'s, EXPLAIN> {
    #[inline]
    fn new(fit: Fit) -> Self {
        Self { fit, names: SmallVec::new(), more_names: None, path: Path::default(), origins: Vec::new() }
    }

    #[inline]
    fn require(holds: bool, explain: impl FnOnce() -> Error) -> Outcome {
        if holds { Ok(()) } else { Err(EXPLAIN.then(explain)) }
    }

    /// The step is made only to explain, and the node is not copied: both would be most of the time.
    #[inline(always)]
    fn child<'v>(&mut self, step: impl FnOnce() -> Step<'v>, spec: &'s AnySpec, value: &Node<'_>) -> Outcome {
        if !EXPLAIN {
            return match (&spec.0, value) {
                (SpecNode::Leaf(Layout::Dense, spec), Node::Leaf(leaf)) if leaf.host.is_some() => {
                    self.leaf(spec, *leaf)
                }
                _ => self.node(spec, value),
            };
        }
        let step = step();
        let mut path = std::mem::take(&mut self.path);
        let outcome = path.with(step.segment(), |path| {
            std::mem::swap(&mut self.path, path);
            let outcome = self.node(spec, value);
            std::mem::swap(&mut self.path, path);
            outcome
        });
        self.path = path;
        outcome.map_err(|error| error.map(|error| step.locate(error)))
    }

    fn node(&mut self, spec: &'s AnySpec, value: &Node<'_>) -> Outcome {
        let mismatch = |kind| move || Error::mismatch(kind, spec.title(), value.title());
        match (&spec.0, *value) {
            (SpecNode::Leaf(layout, leaf_spec), Node::Leaf(leaf)) => {
                Self::require(layout.admits(leaf.layout()), mismatch(ErrorKind::Structure))?;
                self.leaf(leaf_spec, leaf)
            }
            (SpecNode::Static(ty, expected), Node::Static(found_ty, found)) => {
                Self::require(*ty == found_ty, || {
                    Error::mismatch(ErrorKind::Static, ty.name(), found_ty.name())
                })?;
                Self::require(
                    expected.as_ref().is_none_or(|expected| expected.as_ref() == found),
                    mismatch(ErrorKind::Static),
                )
            }
            (SpecNode::Shape(expected), Node::Shape(found)) => {
                let fits = found.is_subtype_of(expected)
                    || (self.fit == Fit::Possible && found.is_compatible_with(expected));
                Self::require(fits, || wrong_shape(expected, found))
            }
            (SpecNode::Record(expected), Node::Record(record))
                if expected.declaration.has_layout_of(record.declaration()) =>
            {
                let Some(fields) = expected.fields(record.variant) else {
                    return Self::require(false, mismatch(ErrorKind::Structure));
                };
                self.record(expected, fields, record)
            }
            (SpecNode::Recursive(name), Node::Record(record)) if *name == record.declaration().name => Ok(()),
            (SpecNode::Items(specs), Node::Sequence(items)) if specs.len() == items.count() => specs
                .iter()
                .enumerate()
                .try_for_each(|(index, spec)| self.child(|| Step::Index(index), spec, &items.item(index))),
            (SpecNode::Repeated(element), Node::Sequence(items)) => (0..items.count())
                .try_for_each(|index| self.child(|| Step::Index(index), element, &items.item(index))),
            (SpecNode::Map(expected), Node::Map(map)) if expected.key == map.key_type() => {
                self.map(expected, map)
            }
            (SpecNode::Option { none: true, .. }, Node::Option(None)) => Ok(()),
            (SpecNode::Option { some: Some(spec), .. }, Node::Option(Some(inner))) => {
                self.node(spec, &inner.read())
            }
            _ => Self::require(false, mismatch(ErrorKind::Structure)),
        }
    }

    #[inline]
    fn record(&mut self, expected: &RecordSpec, fields: &'s [AnySpec], record: RecordRef<'_>) -> Outcome {
        for (index, spec) in fields.iter().enumerate() {
            self.child(|| Step::Field(record, index), spec, &record.field(index))?;
        }
        check_against(&expected.declaration, record, None).map_err(Some)
    }

    fn map(&mut self, expected: &'s MapSpec, map: &dyn Mapping) -> Outcome {
        if EXPLAIN && let Some(error) = wrong_keys(expected, map) {
            return Err(Some(error));
        }
        // Entries mostly come in the spec's order, and then need no search.
        let (mut upcoming, mut required) = (expected.entries.iter(), 0);
        map.try_each_ref(if EXPLAIN { Order::ByKey } else { Order::Any }, |&key, value| {
            let entry =
                upcoming.next().filter(|entry| entry.key.as_ref() == key).or_else(|| expected.entry(key));
            required += usize::from(entry.is_some_and(|entry| !entry.optional));
            let spec = entry.map(|entry| &entry.spec).or(expected.others.as_deref()).ok_or(None)?;
            self.child(|| Step::Key(key), spec, value)
        })?;
        if required == expected.required { Ok(()) } else { Err(None) }
    }

    #[inline(always)]
    fn leaf(&mut self, spec: &'s TensorSpec, leaf: LeafRef<'_>) -> Outcome {
        if let Some(dtype) = spec.dtype {
            Self::require(leaf.has_dtype(dtype), || leaf.wrong_dtype(dtype))?;
        }
        leaf.with_dims(|dims| {
            Self::require(spec.shape.admits(dims), || wrong_shape(&spec.shape, &TensorShape::of_dims(dims)))?;
            if spec.shape.has_names() { self.bind_names(&spec.shape, dims) } else { Ok(()) }
        })
    }

    #[inline(never)]
    fn bind_names(&mut self, shape: &'s TensorShape, dims: &[usize]) -> Outcome {
        let spare = dims.len() - shape.len();
        for index in 0..shape.len() {
            let axis = axis_around(shape.rest(), spare, index);
            shape.name(index).map_or(Ok(()), |name| self.bind(name, shape, dims, axis..axis + 1))?;
        }
        let group = shape.rest_name().zip(shape.rest());
        group.map_or(Ok(()), |(name, start)| self.bind(name, shape, dims, start..start + spare))
    }

    fn bind(
        &mut self,
        name: &'s Name,
        shape: &TensorShape,
        dims: &[usize],
        axes: std::ops::Range<usize>,
    ) -> Outcome {
        let sizes = &dims[axes.clone()];
        let explain = |reason: String| {
            Error::new(
                ErrorKind::Shape,
                format_args!("expected shape {shape}, found {}: {reason}", TensorShape::of_dims(dims)),
            )
        };
        let name_text = || crate::text::brief(name);
        Self::require(!sizes.contains(&RAGGED), || {
            explain(format!("`{}` is on a ragged axis", name_text()))
        })?;
        let known = self.names.iter().take(FEW_NAMES).position(|(known, _)| *known == name);
        if let Some(at) = known.or_else(|| self.more_names.as_ref()?.get(name).copied()) {
            let bound = &self.names[at].1;
            return Self::require(same_dims(bound, sizes), || {
                explain(format!(
                    "`{}` is {} (from {})",
                    name_text(),
                    crate::text::list(bound.iter()),
                    self.origins[at]
                ))
            });
        }
        if self.names.len() >= FEW_NAMES {
            self.more_names.get_or_insert_default().insert(name, self.names.len());
        }
        self.names.push((name, DimVec::new(sizes)));
        if EXPLAIN {
            let separator = if self.path.is_empty() { "" } else { ", " };
            self.origins.push(format!("{}{separator}axis {}", self.path.brief(""), axes.start));
        }
        Ok(())
    }
}

impl TensorSpec {
    /// Holds a tensor to the dtype, the rank and the sizes. Dim names are the caller's to check.
    #[inline(always)]
    pub(crate) fn check_sizes(&self, tensor: &DynTensor) -> Result<()> {
        if let Some(dtype) = self.dtype.filter(|&dtype| dtype != tensor.dtype()) {
            return Err(wrong_dtype(dtype, tensor.dtype()));
        }
        if !self.shape.admits(tensor.dims()) {
            return Err(wrong_shape(&self.shape, &TensorShape::of_dims(tensor.dims())));
        }
        Ok(())
    }
}

#[cold]
pub(crate) fn wrong_shape(expected: &TensorShape, found: &TensorShape) -> Error {
    Error::mismatch(ErrorKind::Shape, format_args!("shape {expected}"), found)
}

#[cold]
fn wrong_keys(expected: &MapSpec, map: &dyn Mapping) -> Option<Error> {
    let required = expected.entries.iter().filter(|entry| !entry.optional).map(|entry| entry.key.as_ref());
    let keys = map.entries().into_iter().map(|(key, _)| key);
    // The spec may be far wider than the map, so it is searched only once a key is known to be missing.
    let found = keys.clone().filter(|&key| expected.entry(key).is_some_and(|entry| !entry.optional)).count();
    let missing = few(required.filter(|&key| map.lookup(key).is_none()).take(expected.required - found));
    let extra = few(keys.filter(|&key| expected.others.is_none() && expected.entry(key).is_none()));
    let message = match (missing.is_empty(), extra.is_empty()) {
        (true, true) => return None,
        (false, true) => format!("expected the keys {missing}, found a map without them"),
        (true, false) => format!("expected only the keys in the spec, found also {extra}"),
        (false, false) => format!("expected the keys {missing}, found {extra} instead"),
    };
    Some(Error::new(ErrorKind::Structure, message))
}
