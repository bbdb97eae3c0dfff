//! Generated code is clean under strict lints, and allows none unless the user's code does.

#![deny(
    missing_docs,
    missing_debug_implementations,
    unnameable_types,
    unreachable_pub,
    unused,
    unused_results
)]
#![deny(
    rust_2018_idioms,
    single_use_lifetimes,
    trivial_casts,
    unused_qualifications
)]
#![deny(clippy::all, clippy::pedantic, clippy::nursery)]
#![allow(
    clippy::derive_partial_eq_without_eq,
    reason = "it is about the user's type, which may derive `Eq`"
)]
#![forbid(unsafe_code, unexpected_cfgs)]

use extype::{DynTensor, Element, ExtensionType, Tensor};

use crate::{assert_round_trip, zeros};

const WIDTH: usize = 2;

/// Has every attribute of a field, and more fields than Clippy likes in a function.
#[derive(Clone, Debug, ExtensionType)]
#[extype(validate = Self::validate)]
#[forbid(deprecated, non_snake_case, dead_code)]
pub struct Wide<T: Element> {
    /// Documented.
    #[extype(shape = [batch @ .., n, 2 * n, {WIDTH}, {self.size}], pad = -1)]
    first: Tensor<T>,
    #[extype(dtype = f32, rename = "other")]
    second: Option<DynTensor>,
    #[extype(dims(n), flatten)]
    next: Vec<Self>,
    #[extype(opaque, default = 0..1)]
    range: std::ops::Range<u8>,
    #[extype(default)]
    name: String,
    size: u8,
    unit: (),
    ratio: f32,
    is_set: bool,
    _spare: u8,
}

impl<T: Element> Wide<T> {
    const fn validate(&self) -> Result<(), &'static str> {
        if self.is_set { Ok(()) } else { Err("not set") }
    }
}

/// Has the attributes of rows and sizes, and nested types that the derive asks for their names.
#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
#[forbid(
    deprecated,
    non_snake_case,
    non_upper_case_globals,
    dead_code,
    warnings
)]
pub struct Ranged<T: Element> {
    #[extype(shape = [n @ 1..={WIDTH}, batch @ ..], values = -1..n, alias = "old")]
    first: Tensor<f32>,
    #[extype(len = batch)]
    narrow: Vec<Narrow>,
    #[extype(shared, dims(n = _, batch = _))]
    wide: Option<Wide<T>>,
}

/// Checks its arguments and its result.
///
/// # Errors
///
/// If they do not fit.
#[extype::checked((shape = [n], values = 0..{limit}), ())]
#[forbid(deprecated, non_snake_case, dead_code, warnings)]
pub fn checked(
    #[extype(shape = [n @ 1..], dtype = float)] input: &DynTensor,
    #[extype(len = 2)] names: &[String],
    limit: u8,
) -> extype::Result<(DynTensor, usize)> {
    const EXTRA: usize = 1;
    Ok((input.clone(), n + names.len() + EXTRA))
}

/// The same, for a future.
///
/// # Errors
///
/// If they do not fit.
#[extype::checked(shape = [n])]
pub async fn checked_later(
    #[extype(shape = [n])] input: Tensor<f32>,
) -> extype::Result<Tensor<f32>> {
    std::future::ready(Ok(input)).await
}

/// Its spec is an alias.
#[derive(Clone, Debug, ExtensionType)]
#[extype(vis = pub(crate))]
pub struct Narrow(u8, String);

/// Its ways in are private, and unused.
#[derive(Clone, Debug, ExtensionType)]
#[extype(constructor = from_parts)]
pub struct Closed;

/// Has no variants.
#[derive(Clone, Debug, ExtensionType)]
pub enum Never {}

/// Has one variant, so a wildcard arm could be unreachable.
#[derive(Clone, Debug, ExtensionType)]
pub enum Single {
    /// The one.
    Only(u8),
}

#[forbid(deprecated, non_snake_case, dead_code, clippy::too_many_arguments)]
mod forbidding {
    #[derive(Clone, extype::ExtensionType)]
    pub(super) struct Small(u8);
}

/// Deprecated as a whole.
#[deprecated]
#[derive(Clone, Debug, ExtensionType)]
pub struct Old(u8);

/// Holds a deprecated type, and has a deprecated field.
#[derive(Clone, Debug, ExtensionType)]
pub struct Aging {
    #[allow(deprecated)]
    old: Option<Old>,
    #[deprecated = "use `old`"]
    older: u8,
}

/// Has a deprecated variant.
#[derive(Clone, Debug, ExtensionType)]
pub enum Choice {
    /// Deprecated.
    #[deprecated]
    Old(u8),
}

/// An `expect` that is copied as it stands would go unfulfilled on a companion.
#[expect(non_camel_case_types, reason = "the test needs a lint")]
#[derive(Clone, Debug, ExtensionType)]
pub struct lower_case(#[expect(unused_parens)] (u8));

#[test]
fn the_types_above_work() {
    assert_round_trip(
        &Wide::new(zeros(&[1, 2, 2, 3]), None, Vec::new(), 3, (), 0.5, true, 0).unwrap(),
    );
    assert_round_trip(&forbidding::Small::new(1).unwrap());
    assert_round_trip(&Aging::new(None, 1).unwrap());
    assert_round_trip(&lower_case::new(1).unwrap());
}
