//! Building a record from a [`Source`].

use std::any::Any;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{StaticRef, StaticType};
use crate::field::{Derived, RecordInfo, RecordStart, Source, lost_step};

/// The fields of a record that is being built.
///
/// After a failure every field is `None`, and the error waits here. So generated code has one exit:
///
/// ```text
/// if let (Some(a), Some(b)) = (fields.get(0, ..), fields.get(1, ..)) { return fields.finish(Self { a, b }) }
/// Err(fields.take_error())
/// ```
///
/// A `?` for each field would drop all earlier fields at each exit, which takes quadratic time to compile.
#[doc(hidden)]
pub struct FieldPuller<'a, S: Source> {
    source: &'a mut S,
    at: &'a S::Place,
    info: &'static RecordInfo,
    progress: Result<RecordStart>,
}

// A debug build gives each inlined call its own stack slots, which a wide recursive type cannot afford.
impl<'a, S: Source> FieldPuller<'a, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(source: &'a mut S, at: &'a S::Place, info: &'static RecordInfo) -> Self {
        let progress = source
            .record(at, info)
            .map_err(|error| error.in_type(&info.declaration.name));
        Self {
            source,
            at,
            info,
            progress,
        }
    }

    /// Whether this variant is to be built field by field.
    #[inline]
    pub fn is_building(&self, variant: usize) -> bool {
        matches!(self.progress, Ok(RecordStart::Variant(chosen)) if chosen == variant)
    }

    /// `build` is the field's `__build`. Any bound here would report a wrong type a second time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get<T>(
        &mut self,
        index: usize,
        default: Option<fn() -> T>,
        build: fn(&mut S, &S::Place) -> Result<T>,
    ) -> Option<T> {
        self.build(index, default, build)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn build<T>(
        &mut self,
        index: usize,
        default: Option<fn() -> T>,
        build: impl FnOnce(&mut S, &S::Place) -> Result<T>,
    ) -> Option<T> {
        let Some(place) = self.enter(index, default.is_some())? else {
            return default.map(|make| make());
        };
        match build(self.source, &place) {
            Ok(value) => Some(value),
            Err(error) => {
                self.fail(index, error);
                None
            }
        }
    }

    pub(crate) fn opaque<T: Clone + 'static>(
        &mut self,
        index: usize,
        default: Option<fn() -> T>,
    ) -> Option<T> {
        self.build(index, default, |source, at| {
            opaque(source.scalar(at, StaticType::Opaque)?, default)
        })
    }

    /// The field's place, or `Some(None)` if it takes its default.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter(&mut self, index: usize, has_default: bool) -> Option<Option<S::Place>> {
        let Ok(RecordStart::Variant(variant)) = self.progress else {
            return None;
        };
        match self.source.enter_field(self.at, self.info, variant, index) {
            Ok(Some(place)) => return Some(Some(place)),
            Ok(None) if has_default => return Some(None),
            Ok(None) => self.fail(index, missing_field()),
            Err(error) => self.fail(index, error),
        }
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fail(&mut self, index: usize, error: Error) {
        if let Ok(RecordStart::Variant(variant)) = self.progress {
            self.progress = Err(self.info.declaration.locate(variant, index, error));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn finish<T: Derived>(&mut self, value: T) -> Result<T> {
        self.source.finish(self.at, value)
    }

    /// Why the record was not built field by field.
    #[inline]
    pub fn take_error(&mut self) -> Error {
        std::mem::replace(&mut self.progress, Ok(RecordStart::Variant(0)))
            .err()
            .unwrap_or_else(lost_step)
    }

    /// [`take_error`](Self::take_error) for a `custom_batch` type, which may have come whole.
    pub fn take_whole<T: Any>(&mut self) -> Result<T> {
        match std::mem::replace(&mut self.progress, Ok(RecordStart::Variant(0)))? {
            RecordStart::Whole(whole) => whole
                .downcast()
                .map(|whole| *whole)
                .map_err(|_| lost_step()),
            RecordStart::Variant(_) => Err(lost_step()),
        }
    }
}

#[cold]
pub(crate) fn missing_field() -> Error {
    Error::new(
        ErrorKind::Structure,
        "the field is missing and has no default",
    )
}

fn opaque<T: Clone + 'static>(found: StaticRef<'_>, default: Option<fn() -> T>) -> Result<T> {
    if let (StaticRef::Default, Some(default)) = (found, default) {
        return Ok(default());
    }
    downcast_opaque(found)
        .ok_or_else(|| Error::mismatch(ErrorKind::Static, std::any::type_name::<T>(), found))
}

pub(crate) fn downcast_opaque<T: Clone + 'static>(value: StaticRef<'_>) -> Option<T> {
    match value {
        StaticRef::Opaque(value, _) => (value as &dyn Any).downcast_ref().cloned(),
        _ => None,
    }
}
