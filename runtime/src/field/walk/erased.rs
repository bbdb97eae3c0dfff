//! Leaves with their types erased: what operations see of a tensor, dense or not.

use std::any::Any;
use std::ops::Range;

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{Dims, Leaf};
use crate::spec::{AnySpec, Layout, SpecNode, TensorShape, TensorSpec};
use crate::tensor::{self, DynTensor, Widths};

/// A dense [`Leaf`], or a composite such as a ragged tensor. `items` always have the type of `self`.
pub trait AnyLeaf: Any {
    fn layout(&self) -> Layout;

    fn element_type(&self) -> DType;

    fn check_element_type(&self) -> Result<()> {
        Ok(())
    }

    /// A ragged axis has the size `RAGGED`.
    fn extent(&self) -> Dims<'_>;

    /// Appends the dense tensors that the leaf is made of, in the order of `Layout::parts`.
    fn push_parts(&self, parts: &mut Vec<DynTensor>) -> Result<()>;

    fn equals(&self, other: &dyn AnyLeaf) -> bool;

    fn duplicate(&self) -> OwnedLeaf;

    /// A composite's values, which are all of it that `tree::map` sees.
    fn values(&self) -> Option<LeafRef<'_>> {
        None
    }

    fn with_values(&self, values: OwnedLeaf) -> Result<OwnedLeaf> {
        Ok(values)
    }

    fn stacked(&self, items: &[&dyn AnyLeaf]) -> Result<OwnedLeaf>;

    fn concatenated(&self, items: &[&dyn AnyLeaf], axis: usize) -> Result<OwnedLeaf>;

    fn sliced(&self, axis: usize, range: Range<usize>) -> Result<OwnedLeaf>;

    fn row(&self, index: usize) -> Result<OwnedLeaf>;

    fn gathered(&self, indices: &[usize]) -> Result<OwnedLeaf>;

    /// `dims` hold as many elements.
    fn reshaped(&self, _dims: &[usize]) -> Result<OwnedLeaf> {
        bail!(
            Unsupported,
            "a ragged or sparse tensor can gain or lose only its first axis"
        )
    }

    fn swapped(&self, _first: usize, _second: usize) -> Result<OwnedLeaf> {
        bail!(
            Unsupported,
            "the axes of a ragged or sparse tensor cannot be swapped"
        )
    }

    /// Whether the leaf's type fixes its rank.
    fn has_fixed_rank(&self) -> bool {
        false
    }

    fn is_in_graph(&self) -> bool {
        false
    }

    fn is_where_it_would_be_made(&self) -> bool {
        true
    }

    /// [`Leaf::new_buffer`].
    fn buffer_like(&self, _dims: &[usize]) -> Result<Option<Box<dyn AnyLeaf>>> {
        Ok(None)
    }

    /// [`Leaf::write_buffer`]. The part has the buffer's dtype, and fits there.
    fn write_part(&mut self, _axis: usize, _start: usize, _part: &dyn AnyLeaf) -> Result<()> {
        bail!(
            Unsupported,
            "a ragged or sparse tensor cannot be written in place"
        )
    }

    /// A ragged tensor is never padded.
    fn padded(&self, _widths: &[Widths], _fill: &DynTensor) -> Result<OwnedLeaf> {
        bail!(
            Unsupported,
            "expected a dense or sparse tensor to pad, found a ragged one"
        )
    }
}

/// A leaf on its way into a value.
pub enum OwnedLeaf {
    /// Any dense leaf type can be made from this.
    Host(DynTensor),
    /// Of the very type that is being built.
    Boxed(Box<dyn AnyLeaf>),
    /// A composite's tensors, in the order of `Layout::parts`.
    Parts(Vec<DynTensor>),
}

/// A borrowed leaf.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct LeafRef<'a> {
    pub(crate) any: &'a dyn AnyLeaf,
    /// The storage of a `Tensor` or a `DynTensor`.
    pub(crate) host: Option<&'a DynTensor>,
}

impl<'a> LeafRef<'a> {
    #[inline]
    pub fn dense<L: Leaf>(leaf: &'a L) -> Self {
        Self {
            any: leaf,
            host: leaf.__erased().__host(),
        }
    }

    #[inline(always)]
    pub(crate) fn layout(self) -> Layout {
        if self.host.is_some() {
            Layout::Dense
        } else {
            self.any.layout()
        }
    }

    #[inline(always)]
    pub(crate) fn dtype(self) -> DType {
        self.host
            .map_or_else(|| self.any.element_type(), DynTensor::dtype)
    }

    #[inline]
    pub(crate) fn has_dtype(self, dtype: DType) -> bool {
        self.dtype() == dtype && (self.host.is_some() || self.any.check_element_type().is_ok())
    }

    /// The leaf if it is dense, else its values.
    #[inline]
    pub(crate) fn dense_part(self) -> Self {
        if self.host.is_some() {
            self
        } else {
            self.any.values().unwrap_or(self)
        }
    }

    /// Fails if `call` would cut the leaf off from its gradient graph. `instead` is what would not.
    #[inline]
    pub(crate) fn refuse_gradient(self, call: &str, instead: &str) -> Result<()> {
        if self.host.is_none() && self.any.is_in_graph() {
            bail!(
                Unsupported,
                "{call} would drop this tensor's gradient; use {instead}, or give it the tensor after `detach` \
                 (in burn, `without_autodiff`)"
            );
        }
        Ok(())
    }

    /// Fails if the leaf would not come back from the host with its gradient and on its device.
    pub(crate) fn refuse_round_trip(self, call: &str, instead: &str) -> Result<()> {
        self.refuse_gradient(call, instead)?;
        if !self.any.is_where_it_would_be_made() {
            bail!(
                Unsupported,
                "{call} would move this tensor to the default device; use {instead}"
            );
        }
        Ok(())
    }

    /// Why [`has_dtype`](Self::has_dtype) is false.
    #[cold]
    pub(crate) fn wrong_dtype(self, expected: DType) -> Error {
        self.any
            .check_element_type()
            .err()
            .unwrap_or_else(|| tensor::wrong_dtype(expected, self.dtype()))
    }

    /// A ragged axis has the size `RAGGED`.
    #[inline]
    pub(crate) fn dims(self) -> Dims<'a> {
        self.host
            .map_or_else(|| self.any.extent(), |host| host.dims().into())
    }

    /// [`dims`](Self::dims) for hot paths: our own tensors need no temporary.
    #[inline(always)]
    pub(crate) fn with_dims<R>(self, read: impl FnOnce(&[usize]) -> R) -> R {
        let foreign;
        read(match self.host {
            Some(host) => host.dims(),
            None => {
                foreign = self.any.extent();
                &foreign
            }
        })
    }

    #[inline(always)]
    pub(crate) fn spec(self) -> AnySpec {
        AnySpec(SpecNode::Leaf(self.layout(), self.tensor_spec()))
    }

    /// The dtype and dims of the whole leaf.
    #[inline(always)]
    pub(crate) fn tensor_spec(self) -> TensorSpec {
        let shape = match self.host {
            Some(host) => TensorShape::exact(host.dim_vec().clone()),
            None => TensorShape::of_dims(&self.any.extent()),
        };
        TensorSpec::of(Some(self.dtype()), shape)
    }

    #[inline(always)]
    pub(crate) fn push_parts(self, parts: &mut Vec<DynTensor>) -> Result<()> {
        match self.host {
            Some(host) => parts.push(host.clone()),
            None => self.any.push_parts(parts)?,
        }
        Ok(())
    }

    /// The dense tensors that the leaf is made of, on the host.
    pub(crate) fn parts(self) -> Result<Vec<DynTensor>> {
        let mut parts = Vec::new();
        self.push_parts(&mut parts).map(|()| parts)
    }

    #[inline]
    pub(crate) fn equals(self, other: Self) -> bool {
        match (self.host, other.host) {
            (Some(a), Some(b)) => a == b,
            _ => self.any.equals(other.any),
        }
    }

    #[inline(always)]
    pub(crate) fn duplicate(self) -> OwnedLeaf {
        match self.host {
            Some(host) => OwnedLeaf::Host(host.clone()),
            None => self.any.duplicate(),
        }
    }

    #[inline]
    pub(crate) fn downcast<L: Any>(self) -> Option<&'a L> {
        (self.any as &dyn Any).downcast_ref()
    }
}

/// The items of an [`AnyLeaf`] call, under their own type.
pub(crate) fn downcast_all<'a, L: Any>(items: &[&'a dyn AnyLeaf]) -> Result<Vec<&'a L>> {
    let typed = items
        .iter()
        .map(|&item| (item as &dyn Any).downcast_ref())
        .collect::<Option<_>>();
    typed.ok_or_else(another_type::<L>)
}

#[cold]
fn another_type<L>() -> Error {
    Error::mismatch(
        ErrorKind::Structure,
        std::any::type_name::<L>(),
        "another type of tensor",
    )
}

// Arguments are checked here, so that every backend gives the same errors and none sees bad input.
impl<L: Leaf> AnyLeaf for L {
    fn layout(&self) -> Layout {
        Layout::Dense
    }

    fn element_type(&self) -> DType {
        self.dtype()
    }

    fn check_element_type(&self) -> Result<()> {
        self.__check_dtype()
    }

    fn extent(&self) -> Dims<'_> {
        self.dims()
    }

    fn push_parts(&self, parts: &mut Vec<DynTensor>) -> Result<()> {
        self.to_dyn().map(|tensor| parts.push(tensor))
    }

    fn equals(&self, other: &dyn AnyLeaf) -> bool {
        let other = (other as &dyn Any).downcast_ref::<L>();
        other.is_some_and(|other| {
            self.dtype() == other.dtype() && *self.dims() == *other.dims() && L::equal(self, other)
        })
    }

    fn duplicate(&self) -> OwnedLeaf {
        self.clone().__into_owned()
    }

    fn stacked(&self, items: &[&dyn AnyLeaf]) -> Result<OwnedLeaf> {
        let (items, dims) = (downcast_all::<L>(items)?, self.dims());
        for (index, item) in items.iter().enumerate() {
            tensor::check_alike(
                (self.dtype(), &dims),
                (item.dtype(), &item.dims()),
                index,
                None,
            )?;
        }
        tensor::element_count(&tensor::DimVec::prepend(items.len(), &dims))?;
        L::stack(&items).map(L::__into_owned)
    }

    fn concatenated(&self, items: &[&dyn AnyLeaf], axis: usize) -> Result<OwnedLeaf> {
        let items = downcast_all::<L>(items)?;
        tensor::element_count(&tensor::concat_dims(
            items.iter().map(|item| (item.dtype(), item.dims())),
            axis,
        )?)?;
        L::concat(&items, axis).map(L::__into_owned)
    }

    fn sliced(&self, axis: usize, range: Range<usize>) -> Result<OwnedLeaf> {
        let range = tensor::range_within(range, tensor::axis_size(&self.dims(), axis)?)?;
        L::slice_axis(self, axis, range).map(L::__into_owned)
    }

    fn row(&self, index: usize) -> Result<OwnedLeaf> {
        tensor::check_index(index, tensor::axis_size(&self.dims(), 0)?)?;
        L::index(self, index).map(L::__into_owned)
    }

    fn gathered(&self, indices: &[usize]) -> Result<OwnedLeaf> {
        let rows = tensor::axis_size(&self.dims(), 0)?;
        indices
            .iter()
            .try_for_each(|&index| tensor::check_index(index, rows))?;
        L::gather(self, indices).map(L::__into_owned)
    }

    fn reshaped(&self, dims: &[usize]) -> Result<OwnedLeaf> {
        tensor::element_count(dims)?;
        L::reshape(self, dims).map(L::__into_owned)
    }

    fn swapped(&self, first: usize, second: usize) -> Result<OwnedLeaf> {
        tensor::axis_size(&self.dims(), first.max(second))?;
        L::swap_axes(self, first, second).map(L::__into_owned)
    }

    fn has_fixed_rank(&self) -> bool {
        L::RANK.is_some()
    }

    fn is_in_graph(&self) -> bool {
        L::has_gradient(self)
    }

    fn is_where_it_would_be_made(&self) -> bool {
        L::is_on_default_device(self)
    }

    fn buffer_like(&self, dims: &[usize]) -> Result<Option<Box<dyn AnyLeaf>>> {
        tensor::element_count(dims)?;
        Ok(L::new_buffer(self, dims)?.map(|buffer| Box::new(buffer) as Box<dyn AnyLeaf>))
    }

    fn write_part(&mut self, axis: usize, start: usize, part: &dyn AnyLeaf) -> Result<()> {
        let part = (part as &dyn Any)
            .downcast_ref::<L>()
            .ok_or_else(another_type::<L>)?;
        if part.dims().contains(&0) {
            Ok(())
        } else {
            L::write_buffer(self, axis, start, part)
        }
    }

    fn padded(&self, widths: &[Widths], fill: &DynTensor) -> Result<OwnedLeaf> {
        L::pad(self, widths, fill).map(L::__into_owned)
    }
}
