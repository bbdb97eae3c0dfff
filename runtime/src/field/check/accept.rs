//! A value against a spec. Neither answer allocates; an explanation is a second, slower walk.

use super::Bindings;
use super::patterns::check_against;
use super::shape_names::{NameClash, ShapeNames};
use super::spec_rules::SpecRules;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::Path;
use crate::base::scalar::{KeyRef, StaticRef};
use crate::base::text::{brief, few, list};
use crate::field::{LeafRef, Mapping, Node, Order, Read, RecordRef, Step};
use crate::spec::{
    AnySpec, Declaration, Layout, MapSpec, RAGGED, SpecEntry, SpecNode, TensorShape, TensorSpec,
};
use crate::tensor::{DimVec, DynTensor, Tensor, wrong_dtype};

/// How well a value must fit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fit {
    Certain,
    /// A `TensorShape` field that is partly unknown need only be compatible.
    Possible,
    /// As `Certain`, and a static zero has the spec's sign, since a specialisation may have divided by it.
    SameSigns,
}

/// A mismatch, with its explanation if one was asked for.
type Admission = Result<(), Option<Error>>;

/// The hand-written names so far. To explain with, each has the path where it was bound.
type WrittenNames<'s> = ShapeNames<'s, Option<Box<Path>>>;

struct SpecWalk<'s, const EXPLAIN: bool> {
    whole: &'s AnySpec,
    fit: Fit,
    /// Most specs have none, and then pay nothing to set these up.
    names: Option<WrittenNames<'s>>,
    /// Whether some record so far is declared otherwise in the spec than in its type, as after a change to the type.
    has_other_rules: bool,
    /// To explain with: where the walk is.
    path: Path,
}

impl AnySpec {
    #[inline]
    pub(crate) fn admits(&self, value: Node<'_>, fit: Fit) -> bool {
        SpecWalk::<false>::new(self, fit).node(self, &value).is_ok()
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
        let mut walk = SpecWalk::<false>::new(self, Fit::Certain);
        if walk.node(self, &value).is_err() {
            let explained = SpecWalk::<true>::new(self, Fit::Certain)
                .node(self, &value)
                .err()
                .flatten();
            return Err(explained.unwrap_or_else(|| {
                Error::mismatch(ErrorKind::Structure, self.title(), value.title())
            }));
        }
        let written = walk
            .names
            .iter()
            .flat_map(ShapeNames::iter)
            .filter(|(_, sizes)| *sizes != [RAGGED])
            .map(|(seen, sizes)| (seen.name.clone(), DimVec::new(sizes)));
        let mut bindings = Bindings(written.collect());
        if let (SpecNode::Record(_), Node::Record(record)) = (&self.0, value) {
            check_against(record, walk.rules(self), Some(&mut bindings))?;
        }
        Ok(bindings)
    }
}

impl<'s, const EXPLAIN: bool> SpecWalk<'s, EXPLAIN> {
    #[inline]
    fn new(whole: &'s AnySpec, fit: Fit) -> Self {
        Self {
            whole,
            fit,
            names: None,
            has_other_rules: false,
            path: Path::default(),
        }
    }

    #[inline]
    fn require(holds: bool, explain: impl FnOnce() -> Error) -> Admission {
        if holds {
            Ok(())
        } else {
            Err(EXPLAIN.then(explain))
        }
    }

    /// The step is made only to explain, and the node is not copied: both would be most of the time.
    #[inline(always)]
    fn child<'v>(
        &mut self,
        step: impl FnOnce() -> Step<'v>,
        spec: &'s AnySpec,
        value: &dyn Read,
    ) -> Admission {
        if !EXPLAIN {
            if let SpecNode::Leaf(Layout::Dense, spec) = &spec.0
                && let Some(host) = value.__host()
            {
                return self.own_tensor(spec, host);
            }
            return self.node(spec, &value.__node());
        }
        let step = step();
        let depth = self.path.depth();
        step.segment()
            .into_iter()
            .for_each(|segment| self.path.push(segment));
        let outcome = self.node(spec, &value.__node());
        self.path.truncate(depth);
        outcome.map_err(|error| error.map(|error| step.locate(error)))
    }

    fn node(&mut self, spec: &'s AnySpec, value: &Node<'_>) -> Admission {
        let mismatch = |kind| move || Error::mismatch(kind, spec.title(), value.title());
        match (&spec.0, value) {
            (SpecNode::Leaf(layout, leaf_spec), Node::Leaf(leaf)) => {
                Self::require(layout.admits(leaf.layout()), mismatch(ErrorKind::Structure))?;
                self.leaf(leaf_spec, *leaf)
            }
            (SpecNode::Static(ty, expected), Node::Static(found_ty, found)) => {
                Self::require(ty == found_ty, || {
                    Error::mismatch(ErrorKind::Static, ty.name(), found_ty.name())
                })?;
                let is_same = |expected: StaticRef<'_>| {
                    expected == *found
                        && (self.fit != Fit::SameSigns
                            || expected.is_negative_zero() == found.is_negative_zero())
                };
                Self::require(
                    expected.as_ref().is_none_or(|own| is_same(own.as_ref())),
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
                self.record(spec, &expected.declaration, fields, record)
            }
            (SpecNode::Recursive(name), Node::Record(record))
                if *name == record.declaration().name =>
            {
                Ok(())
            }
            (SpecNode::Items(specs), Node::Sequence(items)) if specs.len() == items.count() => {
                specs.iter().enumerate().try_for_each(|(index, spec)| {
                    self.child(|| Step::Index(index), spec, items.__child(index))
                })
            }
            (SpecNode::Repeated(element), Node::Sequence(items)) => (0..items.count())
                .try_for_each(|index| {
                    self.child(|| Step::Index(index), element, items.__child(index))
                }),
            (SpecNode::Map(expected), Node::Map(map)) if expected.key == map.key_type() => {
                self.map(expected, *map)
            }
            (SpecNode::Option { none: true, .. }, Node::Option(None)) => Ok(()),
            (
                SpecNode::Option {
                    some: Some(spec), ..
                },
                Node::Option(Some(inner)),
            ) => self.node(spec, &inner.__node()),
            _ => Self::require(false, mismatch(ErrorKind::Structure)),
        }
    }

    #[inline]
    fn record(
        &mut self,
        spec: &'s AnySpec,
        declared: &Declaration,
        fields: &'s [AnySpec],
        record: &RecordRef<'_>,
    ) -> Admission {
        for (index, spec) in fields.iter().enumerate() {
            self.child(
                || Step::Field(*record, index),
                spec,
                record.value.__child(index),
            )?;
        }
        self.has_other_rules |= !declared.is_same_as(record.declaration());
        check_against(*record, self.rules(spec), None).map_err(Some)
    }

    /// `None` while the value's own declarations serve, which are quicker to check.
    #[inline]
    fn rules(&self, part: &'s AnySpec) -> Option<SpecRules<'s>> {
        self.has_other_rules.then_some(SpecRules {
            whole: self.whole,
            part,
        })
    }

    fn map(&mut self, expected: &'s MapSpec, map: &dyn Mapping) -> Admission {
        if map.is_tensors_of(&expected.entries) {
            return Ok(());
        }
        if EXPLAIN && let Some(error) = wrong_keys(expected, map) {
            return Err(Some(error));
        }
        // Entries mostly come in the spec's order, and then need no search.
        let mut upcoming = expected.entries.iter();
        let mut required = 0;
        map.try_values(
            if EXPLAIN { Order::ByKey } else { Order::Any },
            |key, value| {
                let entry = upcoming
                    .next()
                    .filter(|entry| entry.key.as_ref().is(key))
                    .or_else(|| expected.entry(*key));
                required += usize::from(entry.is_some_and(|entry| !entry.optional));
                let spec = entry
                    .map(|entry| &entry.spec)
                    .or(expected.others.as_deref())
                    .ok_or(None)?;
                self.child(|| Step::Key(*key), spec, value)
            },
        )?;
        if required == expected.required {
            Ok(())
        } else {
            Err(None)
        }
    }

    #[inline(always)]
    fn own_tensor(&mut self, spec: &'s TensorSpec, tensor: &DynTensor) -> Admission {
        if !spec.admits_sizes(tensor) {
            return Err(None);
        }
        if spec.shape.has_names() {
            self.bind_names(&spec.shape, tensor.dims(), &[])
        } else {
            Ok(())
        }
    }

    fn leaf(&mut self, spec: &'s TensorSpec, leaf: LeafRef<'_>) -> Admission {
        if let Some(dtype) = spec.dtype {
            Self::require(leaf.has_dtype(dtype), || leaf.wrong_dtype(dtype))?;
        }
        leaf.with_dims(|dims| {
            Self::require(spec.shape.admits(dims), || {
                wrong_shape(&spec.shape, &TensorShape::of_dims(dims))
            })?;
            if spec.shape.has_names() {
                self.bind_names(&spec.shape, dims, leaf.any.ragged_levels())
            } else {
                Ok(())
            }
        })
    }

    #[inline(never)]
    fn bind_names(
        &mut self,
        shape: &'s TensorShape,
        dims: &[usize],
        levels: &[Tensor<i64>],
    ) -> Admission {
        let names = self.names.get_or_insert_with(ShapeNames::new);
        let bound = names.bind(shape, dims, levels, || {
            EXPLAIN.then(|| Box::new(self.path.clone()))
        });
        bound.map_err(|clash| EXPLAIN.then(|| explain_clash(names, &clash, shape, dims)))
    }
}

#[cold]
fn explain_clash(
    names: &WrittenNames<'_>,
    clash: &NameClash,
    shape: &TensorShape,
    dims: &[usize],
) -> Error {
    let (first, sizes) = names.get(clash.slot);
    let name = brief(first.name);
    let path = first.note.as_deref().filter(|path| !path.is_empty());
    let place = path.map_or(String::new(), |path| format!("{}, ", path.brief("")));
    let origin = format!("(from {place}axis {})", first.axis);
    let reason = match (sizes, &dims[clash.axes.clone()]) {
        ([RAGGED], [RAGGED]) => format!("`{name}` has other row lengths {origin}"),
        ([RAGGED], _) => format!("`{name}` is ragged {origin}"),
        (_, axes) if axes.contains(&RAGGED) => format!("`{name}` is on a ragged axis"),
        _ => format!("`{name}` is {} {origin}", list(sizes)),
    };
    let found = TensorShape::of_dims(dims);
    Error::new(
        ErrorKind::Shape,
        format_args!("expected shape {shape}, found {found}: {reason}"),
    )
}

impl SpecEntry {
    /// Whether this is the entry of `key`, and admits `value` as a tensor of ours with no names to bind.
    #[inline(always)]
    pub(in crate::field) fn admits_tensor(&self, key: &KeyRef<'_>, value: &dyn Read) -> bool {
        let (SpecNode::Leaf(Layout::Dense, spec), Some(tensor)) = (&self.spec.0, value.__host())
        else {
            return false;
        };
        self.key.as_ref().is(key) && spec.admits_sizes(tensor) && !spec.shape.has_names()
    }
}

impl TensorSpec {
    /// Whether a tensor has the dtype, the rank and the sizes. Dim names are the caller's to check.
    #[inline(always)]
    fn admits_sizes(&self, tensor: &DynTensor) -> bool {
        self.dtype.is_none_or(|dtype| dtype == tensor.dtype())
            && self.shape.admits_own(tensor.dim_vec())
    }

    #[inline(always)]
    pub(crate) fn check_sizes(&self, tensor: &DynTensor) -> Result<()> {
        if self.admits_sizes(tensor) {
            Ok(())
        } else {
            Err(self.wrong_sizes(tensor))
        }
    }

    #[cold]
    fn wrong_sizes(&self, tensor: &DynTensor) -> Error {
        match self.dtype {
            Some(dtype) if dtype != tensor.dtype() => wrong_dtype(dtype, tensor.dtype()),
            _ => wrong_shape(&self.shape, &TensorShape::of_dims(tensor.dims())),
        }
    }
}

#[cold]
pub(crate) fn wrong_shape(expected: &TensorShape, found: &TensorShape) -> Error {
    Error::mismatch(ErrorKind::Shape, format_args!("shape {expected}"), found)
}

#[cold]
fn wrong_keys(expected: &MapSpec, map: &dyn Mapping) -> Option<Error> {
    let required = expected
        .entries
        .iter()
        .filter(|entry| !entry.optional)
        .map(|entry| entry.key.as_ref());
    let keys = map.entries().into_iter().map(|(key, _)| key);
    // The spec may be far wider than the map, so it is searched only once a key is known to be missing.
    let found = keys
        .clone()
        .filter(|&key| expected.entry(key).is_some_and(|entry| !entry.optional))
        .count();
    let missing = few(required
        .filter(|&key| map.lookup(key).is_none())
        .take(expected.required - found));
    let extra = few(keys.filter(|&key| expected.others.is_none() && expected.entry(key).is_none()));
    let message = match (missing.is_empty(), extra.is_empty()) {
        (true, true) => return None,
        (false, true) => format!("expected the keys {missing}, found a map without them"),
        (true, false) => format!("expected only the keys in the spec, found also {extra}"),
        (false, false) => format!("expected the keys {missing}, found {extra} instead"),
    };
    Some(Error::new(ErrorKind::Structure, message))
}
