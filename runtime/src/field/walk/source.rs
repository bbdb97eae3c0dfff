//! Where the parts of a new value come from.

use std::any::Any;

use super::{Describe, LeafInfo, OwnedLeaf, RecordInfo};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::Leaf;
use crate::spec::TensorShape;

/// A cursor that a type pulls its parts from. An operation that makes values is an implementation of this.
///
/// A type asks the one question for its kind of node about a *place*, then enters each child in order,
/// which gives the child's place. To leave a child is to drop its place. Every child uses the same source,
/// so the compiler sees one instance of each type's `__build`, even for a recursive type.
///
/// The type puts the child's path on errors.
#[doc(hidden)]
pub trait Source {
    /// What the source must know of one node.
    type Place;

    fn leaf(&mut self, at: &Self::Place, info: LeafInfo) -> Result<OwnedLeaf>;

    /// [`leaf`](Self::leaf) for a dense leaf. A source that has the very type overrides it, so that the
    /// tensor is written once, into its place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dense<L: Leaf>(&mut self, at: &Self::Place) -> Result<L> {
        self.leaf(at, LeafInfo::dense::<L>())?.into_leaf()
    }

    fn scalar<'a>(&'a mut self, at: &'a Self::Place, ty: StaticType) -> Result<StaticRef<'a>>;

    fn shape(&mut self, at: &Self::Place) -> Result<TensorShape>;

    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<Start>;

    /// `None` says that the field is absent, and the type uses its default.
    fn enter_field(
        &mut self,
        at: &Self::Place,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<Self::Place>>;

    /// The length of a sequence.
    fn sequence(&mut self, at: &Self::Place, element: Describe) -> Result<usize>;

    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place>;

    /// Calls `build` for each entry of a map, by ascending key. It is a loop of the source's own, as a map
    /// cannot be entered by position.
    fn entries(
        &mut self,
        at: &Self::Place,
        build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()>;

    /// The place of what an option holds, if it is a `Some`.
    fn enter_some(&mut self, at: &Self::Place) -> Result<Option<Self::Place>>;
}

/// How a record is to be built.
pub enum Start {
    /// Field by field; 0 for a struct or a tuple.
    Variant(usize),
    /// The source has the finished value, which a `custom_batch` type made.
    Whole(Box<dyn Any>),
}

/// A type asked for a kind of node other than the one it reads as. No impl of ours does.
#[cold]
pub(crate) fn lost_step() -> Error {
    Error::new(
        ErrorKind::Structure,
        "a field is built differently from how it is read",
    )
}
