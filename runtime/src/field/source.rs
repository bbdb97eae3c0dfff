//! Building: a type pulls its parts from a [`Source`], and runs its checks on the result.

use std::any::Any;

use super::{Derived, Describe, Field, LeafInfo, Node, OwnedLeaf, RecordInfo, check_record};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::scalar::{KeyRef, OpaqueValue, StaticRef, StaticType};
use crate::spec::TensorShape;
use crate::tensor::DynTensor;

/// Builds one child from the source it is given.
pub type Build<'a> = &'a mut dyn FnMut(&mut dyn Source) -> Result<()>;

/// Builds the entry of a map that has this key.
pub type BuildEntry<'a> = &'a mut dyn FnMut(KeyRef<'_>, &mut dyn Source) -> Result<()>;

/// Where the parts of one node come from. An operation that makes values is an implementation of this.
///
/// A type calls the one method for its kind of node (a record calls `record`, then `field` for each
/// field in order). For each child the source makes another source and hands it to the callback.
/// The type puts the child's path on errors that come back through the call.
#[doc(hidden)]
pub trait Source {
    fn leaf(&mut self, info: LeafInfo) -> Result<OwnedLeaf>;

    fn scalar(&mut self, ty: StaticType) -> Result<StaticRef<'_>>;

    fn shape(&mut self) -> Result<TensorShape>;

    fn record(&mut self, info: &'static RecordInfo) -> Result<Start>;

    /// Not calling `build` says that the field is absent, and the type uses its default.
    fn field(
        &mut self,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
        build: Build<'_>,
    ) -> Result<()>;

    /// A shortcut past `field` and `leaf`, for a field that is a row of one of our own tensors: the tensor
    /// and the row. The type cuts the row itself, straight into its place.
    #[inline]
    fn row_field(&self, _index: usize) -> Option<(&DynTensor, usize)> {
        None
    }

    /// The length of a sequence; `len` is that of an array. The type then calls `item` for each.
    fn sequence(&mut self, element: Describe, len: Option<usize>) -> Result<usize>;

    fn item(&mut self, index: usize, build: Build<'_>) -> Result<()>;

    /// Calls `build` for each entry, by ascending key.
    fn entries(&mut self, key: StaticType, value: Describe, build: BuildEntry<'_>) -> Result<()>;

    /// Calls `build` for a `Some`, and not for a `None`.
    fn option(&mut self, inner: Describe, build: Build<'_>) -> Result<()>;
}

/// How a record is to be built.
pub enum Start {
    /// Field by field; 0 for a struct or a tuple.
    Variant(usize),
    /// The source has the finished value.
    Whole(Box<dyn Any>),
}

/// Runs `request` with a callback that builds a `T`, and returns that, if it was called.
#[inline(always)]
pub(super) fn pull<T>(
    build: impl Fn(&mut dyn Source) -> Result<T>,
    request: impl FnOnce(Build<'_>) -> Result<()>,
) -> Result<Option<T>> {
    let mut built = None;
    request(&mut |source| {
        built = Some(build(source)?);
        Ok(())
    })?;
    Ok(built)
}

/// The fields of a record that is being built.
#[doc(hidden)]
pub struct Fields<'a> {
    source: &'a mut dyn Source,
    info: &'static RecordInfo,
    variant: usize,
}

// A debug build gives each inlined call its own stack slots, which a wide recursive type cannot afford.
impl Fields<'_> {
    #[inline]
    pub fn variant(&self) -> usize {
        self.variant
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get<T: Field>(&mut self, index: usize, default: Option<fn() -> T>) -> Result<T> {
        self.build(index, T::__build, default)
    }

    /// `get` for the derive: any bound here would report an unsupported type a second time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get_with<T>(
        &mut self,
        index: usize,
        build: fn(&mut dyn Source) -> Result<T>,
        default: Option<fn() -> T>,
    ) -> Result<T> {
        self.build(index, build, default)
    }

    pub fn opaque<T: OpaqueValue + Clone>(&mut self, index: usize, default: Option<fn() -> T>) -> Result<T> {
        let build = |source: &mut dyn Source| match (source.scalar(StaticType::Opaque)?, default) {
            (StaticRef::Default, Some(default)) => Ok(default()),
            (found, _) => downcast_opaque(found)
                .ok_or_else(|| Error::mismatch(ErrorKind::Static, std::any::type_name::<T>(), found)),
        };
        self.build(index, build, default)
    }

    /// For a variant that the type does not have; no source of ours gives one.
    #[cold]
    pub fn unknown_variant<T>(&self) -> Result<T> {
        bail!(Structure, "{} has no variant {}", self.info.declaration.name, self.variant)
    }

    #[inline(always)]
    fn build<T>(
        &mut self,
        index: usize,
        build: impl Fn(&mut dyn Source) -> Result<T>,
        default: Option<fn() -> T>,
    ) -> Result<T> {
        let (info, variant) = (self.info, self.variant);
        if let Some((tensor, row)) = self.source.row_field(index) {
            return build(&mut RowOf(tensor, row))
                .map_err(|error| info.declaration.locate(variant, index, error));
        }
        let error = match (pull(build, |build| self.source.field(info, variant, index, build)), default) {
            (Ok(Some(value)), _) => return Ok(value),
            (Ok(None), Some(default)) => return Ok(default()),
            (Ok(None), None) => Error::new(ErrorKind::Structure, "the field is missing and has no default"),
            (Err(error), _) => error,
        };
        Err(info.declaration.locate(variant, index, error))
    }
}

/// A type asked for a kind of node other than the one it reads as. No impl of ours does.
#[cold]
pub(crate) fn lost_step() -> Error {
    Error::new(ErrorKind::Structure, "a field is built differently from how it is read")
}

/// The source of one row of a tensor.
struct RowOf<'a>(&'a DynTensor, usize);

impl Source for RowOf<'_> {
    #[inline(always)]
    fn leaf(&mut self, _: LeafInfo) -> Result<OwnedLeaf> {
        self.0.index(self.1).map(OwnedLeaf::Host)
    }

    fn scalar(&mut self, _: StaticType) -> Result<StaticRef<'_>> {
        Err(lost_step())
    }

    fn shape(&mut self) -> Result<TensorShape> {
        Err(lost_step())
    }

    fn record(&mut self, _: &'static RecordInfo) -> Result<Start> {
        Err(lost_step())
    }

    fn field(&mut self, _: &'static RecordInfo, _: usize, _: usize, _: Build<'_>) -> Result<()> {
        Err(lost_step())
    }

    fn sequence(&mut self, _: Describe, _: Option<usize>) -> Result<usize> {
        Err(lost_step())
    }

    fn item(&mut self, _: usize, _: Build<'_>) -> Result<()> {
        Err(lost_step())
    }

    fn entries(&mut self, _: StaticType, _: Describe, _: BuildEntry<'_>) -> Result<()> {
        Err(lost_step())
    }

    fn option(&mut self, _: Describe, _: Build<'_>) -> Result<()> {
        Err(lost_step())
    }
}

pub(crate) fn downcast_opaque<T: Clone + 'static>(value: StaticRef<'_>) -> Option<T> {
    match value {
        StaticRef::Opaque(value, _) => (value as &dyn Any).downcast_ref().cloned(),
        _ => None,
    }
}

/// Builds a record with `assemble`, then runs its checks.
#[inline]
pub fn build_record<T: Field + Derived>(
    source: &mut dyn Source,
    assemble: impl FnOnce(&mut Fields<'_>) -> Result<T>,
) -> Result<T> {
    let info = T::__info();
    let located = |error: Error| error.in_type(&info.declaration.name);
    match source.record(info).map_err(located)? {
        Start::Variant(variant) => {
            // The value is checked where it lies: a struct of tensors is slow to move.
            let mut built = assemble(&mut Fields { source, info, variant });
            if let Ok(Err(error)) = built.as_ref().map(check) {
                built = Err(error);
            }
            built
        }
        Start::Whole(value) => match value.downcast() {
            Ok(value) => Ok(*value),
            Err(_) => bail!(Structure, "expected a {}, found another type", info.declaration.name),
        },
    }
}

/// Runs a value's declared checks, then its `validate` function. Every way in ends here.
#[inline(always)]
pub fn checked<T: Field + Derived>(value: T) -> Result<T> {
    check(&value).map(|()| value)
}

#[inline]
fn check<T: Field + Derived>(value: &T) -> Result<()> {
    let Node::Record(record) = value.__node() else { return Ok(()) };
    check_record(record)?;
    value.__validate().map_err(|error| error.in_type(&record.declaration().name))
}
