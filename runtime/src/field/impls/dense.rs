//! A [`Leaf`] as the walks see it.
//!
//! Our own tensors go straight to `tensor`, and so does a copy of any that lends its elements. For the
//! rest the arguments are checked here, so that every backend gives the same errors and none sees bad input.

use std::any::{Any, TypeId};
use std::ops::{Deref, Range};

use super::leaf::{Leaf, from_host};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::field::{AnyLeaf, Dims, LeafInfo, LeafRef, OwnedLeaf, TypedLeaf};
use crate::field::{index_by_slice, lost_step};
use crate::spec::Layout;
use crate::tensor::{
    self, DimVec, DynTensor, Lent, Pool, Widths, axis_size, check_index, element_count,
};

impl<L: Leaf> AnyLeaf for L {
    fn layout(&self) -> Layout {
        Layout::Dense
    }

    #[inline]
    fn element_type(&self) -> DType {
        self.dtype()
    }

    #[inline]
    fn check_element_type(&self) -> Result<()> {
        self.__check_dtype()
    }

    #[inline(always)]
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

    #[cfg(feature = "arrow")]
    fn range_on_host(&self, axis: usize, range: Range<usize>) -> Result<DynTensor> {
        self.sliced(axis, range)?.to_dyn()
    }

    #[inline]
    fn lent(&self) -> Option<Lent<'_>> {
        L::lend(self)
    }

    fn is_in_graph(&self) -> bool {
        L::has_gradient(self)
    }

    fn is_where_it_would_be_made(&self) -> bool {
        L::is_on_default_device(self)
    }

    fn buffer_like(&self, dims: &[usize]) -> Result<Option<Box<dyn AnyLeaf>>> {
        element_count(dims)?;
        Ok(L::new_buffer(self, dims)?.map(|buffer| Box::new(buffer) as Box<dyn AnyLeaf>))
    }

    fn write_part(
        &mut self,
        axis: usize,
        start: usize,
        part: &dyn AnyLeaf,
        taken: Range<usize>,
    ) -> Result<()> {
        let part: &L = (part as &dyn Any).downcast_ref().ok_or_else(lost_step)?;
        let dims = part.dims();
        if dims.contains(&0) || taken.is_empty() {
            Ok(())
        } else if dims.len() < self.dims().len() {
            let with_axis = part.reshaped(&DimVec::insert(&dims, axis, 1))?;
            L::write_buffer(self, axis, start, &with_axis)
        } else if taken.len() < dims[axis] {
            L::write_buffer(self, axis, start, &part.sliced(axis, taken)?)
        } else {
            L::write_buffer(self, axis, start, part)
        }
    }
}

#[inline(always)]
fn host<L: Leaf>(leaf: &L) -> Option<&DynTensor> {
    leaf.__erased().__host()
}

/// The items' storage, if they are our own tensors.
#[inline(always)]
pub(crate) fn hosts<'a, L: TypedLeaf>(
    items: &[&'a L],
) -> Option<impl ExactSizeIterator<Item = &'a DynTensor> + Clone> {
    let first = items[0].as_leaf().host?;
    Some(
        items
            .iter()
            .map(move |item| item.as_leaf().host.unwrap_or(first)),
    )
}

/// The items' elements, if our own code may copy them all.
#[inline]
pub(crate) fn lend_all<'a, L: TypedLeaf>(items: &[&'a L]) -> Option<Vec<Lent<'a>>> {
    let first = items[0].lent_for_copy()?;
    let mut lent = Vec::with_capacity(items.len());
    lent.push(first);
    for item in &items[1..] {
        lent.push(item.lent_for_copy()?);
    }
    Some(lent)
}

impl<L: Leaf> TypedLeaf for L {
    #[inline]
    fn info() -> LeafInfo {
        LeafInfo {
            id: TypeId::of::<L>,
            values: TypeId::of::<L>,
            layout: Layout::Dense,
            dtype: L::DTYPE,
            rank: L::RANK,
            is_ours: L::__IS_OURS,
        }
    }

    #[inline(always)]
    fn as_leaf(&self) -> LeafRef<'_> {
        LeafRef::dense(self)
    }

    #[inline(always)]
    fn from_owned(leaf: OwnedLeaf) -> Result<Self> {
        match leaf {
            OwnedLeaf::Host(tensor) => from_host(tensor),
            other => other.unbox(),
        }
    }

    #[inline]
    fn stacked(items: &[&Self], axis: usize, pool: Option<&mut Pool>) -> Result<Self> {
        if let Some(hosts) = hosts(items) {
            return from_host(tensor::stack(hosts, axis, pool)?);
        }
        if let Some(lent) = lend_all(items) {
            return from_host(tensor::stack(lent.iter().map(Deref::deref), axis, None)?);
        }
        let parts = items.iter().map(|item| (item.dtype(), item.dims()));
        element_count(&tensor::stack_dims(parts, axis)?)?;
        if axis == 0 {
            return L::stack(items);
        }
        let with_axis = DimVec::insert(&items[0].dims(), axis, 1);
        let parts = items.iter().map(|item| item.reshaped(&with_axis));
        L::concat(&Vec::from_iter(&parts.collect::<Result<Vec<_>>>()?), axis)
    }

    fn concatenated(items: &[&Self], axis: usize) -> Result<Self> {
        if let Some(hosts) = hosts(items) {
            return from_host(tensor::concat(hosts, axis)?);
        }
        if let Some(lent) = lend_all(items) {
            return from_host(tensor::concat(lent.iter().map(Deref::deref), axis)?);
        }
        let parts = items.iter().map(|item| (item.dtype(), item.dims()));
        element_count(&tensor::concat_dims(parts, axis)?)?;
        L::concat(items, axis)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sliced(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        if let Some(host) = host(self) {
            return from_host(host.slice_axis(axis, range)?);
        }
        let range = tensor::range_within(range, axis_size(&self.dims(), axis)?)?;
        L::slice_axis(self, axis, range)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn indexed(&self, axis: usize, index: usize) -> Result<Self> {
        if axis > 0 {
            return match host(self) {
                Some(host) => from_host(host.index_axis(axis, index)?),
                None => index_by_slice(self, axis, index),
            };
        }
        // Not `host.index`: taking the row out of a `Result` would move it once more.
        if let Some(row) = host(self).and_then(|host| host.row(index)) {
            return from_host(row);
        }
        check_index(index, axis_size(&self.dims(), 0)?)?;
        L::index(self, index)
    }

    fn gathered(&self, axis: usize, indices: &[usize]) -> Result<Self> {
        if let Some(host) = host(self) {
            return from_host(host.gather_axis(axis, indices)?);
        }
        if let Some(lent) = self.lent_for_copy() {
            return from_host(lent.gather_axis(axis, indices)?);
        }
        tensor::check_indices(indices, axis_size(&self.dims(), axis)?)?;
        L::gather_axis(self, axis, indices)
    }

    fn reshaped(&self, dims: &[usize]) -> Result<Self> {
        if let Some(host) = host(self) {
            return from_host(host.reshape(dims)?);
        }
        element_count(dims)?;
        L::reshape(self, dims)
    }

    fn swapped(&self, first: usize, second: usize) -> Result<Self> {
        axis_size(&self.dims(), first.max(second))?;
        L::swap_axes(self, first, second)
    }

    fn padded(&self, widths: &[Widths], fill: &DynTensor) -> Result<Self> {
        match self.lent_for_copy() {
            Some(lent) => from_host(lent.pad(widths, fill)?),
            None => L::pad(self, widths, fill),
        }
    }
}
