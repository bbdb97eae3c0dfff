//! One tensor of a buffer, with room to spare on one axis.

use std::ops::Range;

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::{display, list};
use crate::field::{AnyLeaf, LeafRef, OwnedLeaf, lost_step};
use crate::tensor::{Arena, DimVec, same_dims, show_dims};

pub(super) struct Column {
    pub(super) axis: usize,
    dtype: DType,
    /// With the capacity on `axis`.
    dims: DimVec,
    store: Store,
}

enum Store {
    /// For our tensors, and for leaves without [`Leaf::new_buffer`](crate::Leaf::new_buffer).
    Host(Arena),
    Foreign(Box<dyn AnyLeaf>),
}

/// How a value holds what it adds to a column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// One position, without the axis.
    Item,
    Batch,
}

impl Column {
    /// An empty column for tensors that are `like` this one but for their size on `axis`.
    pub(super) fn new(like: LeafRef<'_>, axis: usize, capacity: usize) -> Result<Self> {
        let (dtype, dims) = (like.dtype(), DimVec::replace(&like.dims(), axis, capacity));
        let store = match like.any.buffer_like(&dims)? {
            Some(buffer) => Store::Foreign(buffer),
            None => Store::Host(Arena::new(dtype, dims.clone(), axis)?),
        };
        Ok(Self {
            axis,
            dtype,
            dims,
            store,
        })
    }

    /// A column of another capacity, with a copy of the first `len` positions.
    pub(super) fn resized(&self, len: usize, capacity: usize) -> Result<Self> {
        let kept = self.prefix(len)?;
        let mut column = Self::new(kept.as_ref()?, self.axis, capacity)?;
        column.write(0, &kept.as_ref()?, 0..len)?;
        Ok(column)
    }

    pub(super) fn capacity(&self) -> usize {
        self.dims[self.axis]
    }

    /// The memory of a full column, unless a backend holds it, perhaps on a device.
    pub(super) fn host_bytes(&self) -> usize {
        match self.store {
            Store::Host(_) => self.dims.iter().product::<usize>() * self.dtype.stride(),
            Store::Foreign(_) => 0,
        }
    }

    /// Fails unless the leaf has the column's dtype and, apart from the axis, its dims.
    #[inline]
    pub(super) fn check(&self, leaf: &LeafRef<'_>, form: Form) -> Result<()> {
        if !leaf.has_dtype(self.dtype) {
            return Err(leaf
                .wrong_dtype(self.dtype)
                .hint("that is the dtype in the buffer"));
        }
        let after = self.axis + usize::from(form == Form::Batch);
        leaf.with_dims(|dims| {
            let fits = dims.len() >= after
                && same_dims(&dims[..self.axis], &self.dims[..self.axis])
                && same_dims(&dims[after..], &self.dims[self.axis + 1..]);
            if fits {
                Ok(())
            } else {
                Err(self.wrong_shape(dims, form))
            }
        })
    }

    #[cold]
    fn wrong_shape(&self, found: &[usize], form: Form) -> Error {
        let mut sizes: Vec<String> = self.dims.iter().map(usize::to_string).collect();
        match form {
            Form::Item => drop(sizes.remove(self.axis)),
            Form::Batch => sizes[self.axis] = "_".into(),
        }
        let expected = display(|f| write!(f, "shape [{}], as in the buffer", list(&sizes)));
        Error::mismatch(ErrorKind::Shape, expected, show_dims(found))
    }

    /// A copy of a foreign leaf, beside the column and in its form, so that writing it can no longer fail.
    pub(super) fn stage(&self, leaf: LeafRef<'_>) -> Result<OwnedLeaf> {
        let Store::Foreign(buffer) = &self.store else {
            return on_host(leaf);
        };
        let with_axis = self.with_axis(leaf)?;
        copy_beside(&**buffer, with_axis.as_ref()?.any)
    }

    /// Copies the positions `taken` of a leaf that passed [`check`](Self::check) to those from `start` on.
    #[inline]
    pub(super) fn write(
        &mut self,
        start: usize,
        leaf: &LeafRef<'_>,
        taken: Range<usize>,
    ) -> Result<()> {
        match (&mut self.store, leaf.host) {
            (Store::Host(arena), Some(host)) => arena.write(start, host, taken),
            (Store::Host(arena), None) => arena.write(start, &leaf.parts()?[0], taken),
            (Store::Foreign(buffer), _) if taken.len() == leaf.dims()[self.axis] => {
                buffer.write_part(self.axis, start, leaf.any)?;
            }
            (Store::Foreign(buffer), _) => {
                buffer.write_part(
                    self.axis,
                    start,
                    leaf.slice(self.axis, taken)?.as_ref()?.any,
                )?;
            }
        }
        Ok(())
    }

    /// The first `len` positions, which must never be written again. It is a view where the leaf allows one.
    #[inline]
    pub(super) fn prefix(&self, len: usize) -> Result<OwnedLeaf> {
        match &self.store {
            Store::Host(arena) => arena.prefix(len).map(OwnedLeaf::Host),
            Store::Foreign(buffer) => buffer.sliced(self.axis, 0..len),
        }
    }

    /// A copy of these positions.
    pub(super) fn gather(&self, positions: &[usize]) -> Result<OwnedLeaf> {
        let buffer = match &self.store {
            Store::Host(arena) => return arena.gather(positions).map(OwnedLeaf::Host),
            Store::Foreign(buffer) => LeafRef {
                any: &**buffer,
                host: None,
            },
        };
        let gathered = buffer.gather(self.axis, positions)?;
        // On a later axis, a gather joins slices, and may leave a lone one as a view.
        if self.axis == 0 {
            Ok(gathered)
        } else {
            detached(gathered.as_ref()?)
        }
    }

    fn with_axis(&self, leaf: LeafRef<'_>) -> Result<OwnedLeaf> {
        match leaf.dims() {
            dims if dims.len() == self.dims.len() => Ok(leaf.duplicate()),
            dims => leaf.reshape(&DimVec::insert(&dims, self.axis, 1)),
        }
    }
}

fn on_host(leaf: LeafRef<'_>) -> Result<OwnedLeaf> {
    leaf.parts()?
        .pop()
        .map(OwnedLeaf::Host)
        .ok_or_else(lost_step)
}

/// A copy of `leaf`, which has at least one axis, on the device of `buffer`.
fn copy_beside(buffer: &dyn AnyLeaf, leaf: &dyn AnyLeaf) -> Result<OwnedLeaf> {
    let mut copy = buffer.buffer_like(&leaf.extent())?.ok_or_else(lost_step)?;
    copy.write_part(0, 0, leaf)?;
    Ok(OwnedLeaf::Boxed(copy))
}

/// The leaf's elements, apart from its gradient graph and from later changes to a variable that it is.
pub(super) fn detached(leaf: LeafRef<'_>) -> Result<OwnedLeaf> {
    let dims = leaf.dims();
    let is_scalar = dims.is_empty();
    let Some(mut copy) = leaf.any.buffer_like(if is_scalar { &[1] } else { &dims })? else {
        return Ok(leaf.duplicate());
    };
    if is_scalar {
        copy.write_part(0, 0, leaf.reshape(&[1])?.as_ref()?.any)?;
        return copy.reshaped(&[]);
    }
    copy.write_part(0, 0, leaf.any)?;
    Ok(OwnedLeaf::Boxed(copy))
}
