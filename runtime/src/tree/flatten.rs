//! A value to its tensors, and back with its spec.

use std::cell::Cell;

use crate::error::{Error, ErrorKind, Result};
use crate::field::{
    Build, BuildEntry, Describe, Field, LeafInfo, OwnedLeaf, RecordInfo, Source, Start, TypeSpec,
};
use crate::scalar::{StaticRef, StaticType};
use crate::spec::{AnySpec, Layout, SpecNode, TensorShape, TensorSpec};
use crate::tensor::DynTensor;

/// The tensors of a value: fields as declared, sequences by position, maps by key.
///
/// Our own tensors are shared, not copied. A ragged or sparse tensor gives each of its parts.
///
/// ```
/// use extype::{Tensor, spec_of, tree};
///
/// let value = (Tensor::from([1, 2]), "label".to_string(), vec![Tensor::scalar(0.5f32)]);
/// let tensors = tree::flatten(&value)?;
/// assert_eq!(tensors.len(), 2);
/// assert_eq!(value, tree::unflatten(&spec_of(&value), tensors)?);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If a foreign leaf cannot be copied to the host.
pub fn flatten<T: Field>(value: &T) -> Result<Vec<DynTensor>> {
    let mut tensors = Vec::new();
    value.__node().try_leaves(&mut |leaf| leaf.push_parts(&mut tensors))?;
    Ok(tensors)
}

/// Undoes [`flatten`]: the spec gives the structure and the statics, and may leave shapes open.
///
/// # Errors
///
/// If the number of tensors is wrong, one does not fit the spec, the type's checks fail, or the spec
/// leaves open a length, a key, a variant, or a static that has no default.
pub fn unflatten<T: Field>(spec: &impl TypeSpec, tensors: impl IntoIterator<Item = DynTensor>) -> Result<T> {
    let (spec, mut tensors, taken) = (spec.__as_any(), tensors.into_iter(), Cell::new(0));
    let wrong_count = |found: usize| {
        Error::mismatch(ErrorKind::Structure, format_args!("{} tensors", spec.list_tensors().len()), found)
    };
    let mut next =
        || tensors.next().inspect(|_| taken.set(taken.get() + 1)).ok_or_else(|| wrong_count(taken.get()));
    let mut needs_full_check = false;
    let value: T = build_from_spec(&spec, &mut |layout, expected| {
        needs_full_check |= layout != Layout::Dense || expected.shape.has_names();
        match layout {
            Layout::Dense => {
                let tensor = next()?;
                expected.check_sizes(&tensor)?;
                Ok(OwnedLeaf::Host(tensor))
            }
            _ => layout.parts(expected).iter().map(|_| next()).collect::<Result<_>>().map(OwnedLeaf::Parts),
        }
    })?;
    if tensors.next().is_some() {
        // The iterator may never end.
        return Err(wrong_count(taken.get() + 1 + tensors.take(1 << 20).count()));
    }
    if needs_full_check {
        spec.check_node(value.__node())?;
    }
    Ok(value)
}

type Supply<'a> = dyn FnMut(Layout, &TensorSpec) -> Result<OwnedLeaf> + 'a;

/// The value with the structure and statics of `spec`, and the leaves that `supply` gives, in order.
pub(crate) fn build_from_spec<T: Field>(spec: &AnySpec, supply: &mut Supply<'_>) -> Result<T> {
    T::__build(&mut FromSpec { spec, supply })
}

struct FromSpec<'a, 'b> {
    spec: &'a AnySpec,
    supply: &'a mut Supply<'b>,
}

impl<'b> FromSpec<'_, 'b> {
    #[inline]
    fn child<'c>(&'c mut self, spec: &'c AnySpec) -> FromSpec<'c, 'b> {
        FromSpec { spec, supply: self.supply }
    }

    #[cold]
    fn unusable(&self, needed: impl std::fmt::Display) -> Error {
        Error::mismatch(ErrorKind::Structure, format_args!("a spec that gives {needed}"), self.spec.title())
    }
}

impl Source for FromSpec<'_, '_> {
    fn leaf(&mut self, info: LeafInfo) -> Result<OwnedLeaf> {
        match (&self.spec.0, info.layout) {
            (SpecNode::Leaf(layout @ Layout::Dense, spec), Layout::Dense)
            | (SpecNode::Leaf(layout @ Layout::Sparse, spec), Layout::Sparse)
            | (SpecNode::Leaf(layout @ Layout::Ragged(Some(_)), spec), Layout::Ragged(_)) => {
                (self.supply)(*layout, spec)
            }
            (_, Layout::Dense) => Err(self.unusable("a dense tensor")),
            (_, Layout::Sparse) => Err(self.unusable("a sparse tensor")),
            (_, Layout::Ragged(_)) => Err(self.unusable("a ragged tensor with its ragged rank")),
        }
    }

    fn scalar(&mut self, ty: StaticType) -> Result<StaticRef<'_>> {
        match &self.spec.0 {
            SpecNode::Static(found, Some(value)) if *found == ty => Ok(value.as_ref()),
            _ => Err(self.unusable(format_args!("one {}", ty.name()))),
        }
    }

    fn shape(&mut self) -> Result<TensorShape> {
        if let SpecNode::Shape(shape) = &self.spec.0 {
            Ok(shape.clone())
        } else {
            Err(self.unusable("a shape"))
        }
    }

    fn record(&mut self, info: &'static RecordInfo) -> Result<Start> {
        match &self.spec.0 {
            SpecNode::Record(record) if record.declaration.has_layout_of(&info.declaration) => {
                match *record.variants {
                    [(variant, _)] => Ok(Start::Variant(variant)),
                    _ => Err(self.unusable("one variant")),
                }
            }
            _ => Err(self.unusable(crate::text::brief(info.declaration.title()))),
        }
    }

    fn field(
        &mut self,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
        build: Build<'_>,
    ) -> Result<()> {
        let SpecNode::Record(record) = &self.spec.0 else { return Ok(()) };
        match &record.variants[0].1[index] {
            AnySpec(SpecNode::Static(_, None))
                if info.declaration.variants[variant].fields[index].has_default =>
            {
                Ok(())
            }
            spec => build(&mut self.child(spec)),
        }
    }

    fn sequence(&mut self, _: Describe, _: Option<usize>) -> Result<usize> {
        if let SpecNode::Items(items) = &self.spec.0 {
            Ok(items.len())
        } else {
            Err(self.unusable("a sequence of one length"))
        }
    }

    fn item(&mut self, index: usize, build: Build<'_>) -> Result<()> {
        let SpecNode::Items(items) = &self.spec.0 else { return Ok(()) };
        build(&mut self.child(&items[index]))
    }

    fn entries(&mut self, _: StaticType, _: Describe, build: BuildEntry<'_>) -> Result<()> {
        match &self.spec.0 {
            SpecNode::Map(map) if map.has_fixed_keys() => map
                .entries
                .iter()
                .try_for_each(|entry| build(entry.key.as_ref(), &mut self.child(&entry.spec))),
            SpecNode::Map(_) => Err(Error::mismatch(
                ErrorKind::Structure,
                "a spec that gives one set of keys",
                "optional keys",
            )),
            _ => Err(self.unusable("a map")),
        }
    }

    fn option(&mut self, _: Describe, build: Build<'_>) -> Result<()> {
        match &self.spec.0 {
            SpecNode::Option { none: true, some: None } => Ok(()),
            SpecNode::Option { none: false, some: Some(inner) } => build(&mut self.child(inner)),
            _ => Err(self.unusable("either `None` or `Some`")),
        }
    }
}
