//! One tensor of a buffer, with room to spare on one axis.

use std::any::Any;
use std::ops::Range;

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::{display, list};
use crate::field::{AnyLeaf, LeafRef, OwnedLeaf, TypedLeaf, lost_step};
use crate::tensor::{Arena, DimVec, same_dims, show_dims};

pub(super) struct BufferColumn {
    pub(super) axis: usize,
    dtype: DType,
    /// With the capacity on `axis`.
    dims: DimVec,
    store: ColumnStore,
}

enum ColumnStore {
    /// For our tensors, and for leaves without [`Leaf::new_buffer`](crate::Leaf::new_buffer).
    Host(Arena),
    Foreign(Box<dyn AnyLeaf>),
}

/// How a value holds what it adds to a column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Added {
    /// One position, without the axis.
    Item,
    /// A batch of this many rows.
    Rows(usize),
    /// Any number of positions, which each column has its own of.
    Positions,
}

impl BufferColumn {
    /// An empty column for tensors that are `like` this one but for their size on `axis`. Only a backend's own
    /// buffer `gives_views` of its type; ours is quicker to write.
    pub(super) fn new(
        like: LeafRef<'_>,
        axis: usize,
        capacity: usize,
        gives_views: bool,
    ) -> Result<Self> {
        let (dtype, dims) = (like.dtype(), DimVec::replace(&like.dims(), axis, capacity));
        let is_on_host = like.any.is_where_it_would_be_made() && like.any.lent().is_some();
        let own_buffer = (gives_views || !is_on_host).then(|| like.any.buffer_like(&dims));
        let store = match own_buffer.transpose()?.flatten() {
            Some(buffer) => ColumnStore::Foreign(buffer),
            None => ColumnStore::Host(Arena::new(dtype, dims.clone(), axis)?),
        };
        Ok(Self {
            axis,
            dtype,
            dims,
            store,
        })
    }

    /// A column of another capacity, with a copy of these positions at its start.
    pub(super) fn resized(&self, positions: Range<usize>, capacity: usize) -> Result<Self> {
        let kept;
        let (like, taken) = match &self.store {
            ColumnStore::Host(arena) => {
                kept = arena.range(positions.clone())?;
                (kept.as_leaf(), 0..positions.len())
            }
            ColumnStore::Foreign(buffer) => (foreign(&**buffer), positions),
        };
        let mut column = Self::new(like, self.axis, capacity, true)?;
        column.write(0, &like, taken)?;
        Ok(column)
    }

    /// A column with these `rows` of another axis. Its positions from `end` on may be written.
    pub(super) fn with_rows(&self, axis: usize, rows: &[usize], end: usize) -> Result<Self> {
        let dims = DimVec::replace(&self.dims, axis, rows.len());
        let store = match &self.store {
            ColumnStore::Host(arena) => ColumnStore::Host(arena.with_rows(axis, rows, end)?),
            ColumnStore::Foreign(buffer) => {
                let mut copy = buffer.buffer_like(&dims)?.ok_or_else(lost_step)?;
                for (index, &row) in rows.iter().enumerate() {
                    copy.write_part(axis, index, &**buffer, row..row + 1)?;
                }
                ColumnStore::Foreign(copy)
            }
        };
        Ok(Self {
            dims,
            store,
            ..*self
        })
    }

    pub(super) fn capacity(&self) -> usize {
        self.dims[self.axis]
    }

    /// The memory of a full column, unless a backend holds it, perhaps on a device.
    pub(super) fn host_bytes(&self) -> usize {
        match self.store {
            ColumnStore::Host(_) => self.dims.iter().product::<usize>() * self.dtype.stride(),
            ColumnStore::Foreign(_) => 0,
        }
    }

    /// Fails unless the leaf has the column's dtype and, apart from the axis, its dims.
    #[inline]
    pub(super) fn check(&self, leaf: &LeafRef<'_>, form: Added) -> Result<()> {
        if !leaf.has_dtype(self.dtype) {
            return Err(leaf
                .wrong_dtype(self.dtype)
                .hint("that is the dtype in the buffer"));
        }
        let after = self.axis + usize::from(form != Added::Item);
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
    fn wrong_shape(&self, found: &[usize], form: Added) -> Error {
        let mut sizes: Vec<String> = self.dims.iter().map(usize::to_string).collect();
        match form {
            Added::Item => drop(sizes.remove(self.axis)),
            _ => sizes[self.axis] = "_".into(),
        }
        let expected = display(|f| write!(f, "shape [{}], as in the buffer", list(&sizes)));
        Error::mismatch(ErrorKind::Shape, expected, show_dims(found))
    }

    /// A copy of a foreign leaf beside the column, if writing the leaf itself could fail.
    #[inline]
    pub(super) fn stage(&self, leaf: &LeafRef<'_>) -> Result<Option<Box<dyn AnyLeaf>>> {
        let buffer = match &self.store {
            _ if leaf.host.is_some() => return Ok(None),
            ColumnStore::Host(_) if leaf.any.lent().is_some() => return Ok(None),
            ColumnStore::Host(_) => return Ok(Some(Box::new(leaf.parts()?.swap_remove(0)))),
            ColumnStore::Foreign(buffer) => buffer,
        };
        let dims = leaf.dims();
        let count = if dims.len() < self.dims.len() {
            1
        } else {
            dims[self.axis]
        };
        let copy = buffer.buffer_like(&DimVec::replace(&self.dims, self.axis, count))?;
        let mut copy = copy.ok_or_else(lost_step)?;
        copy.write_part(self.axis, 0, leaf.any, 0..count)?;
        Ok(Some(copy))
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
            (ColumnStore::Host(arena), Some(host)) => arena.write(start, host, taken),
            (ColumnStore::Host(arena), None) => arena.write(start, &*leaf.read()?, taken),
            (ColumnStore::Foreign(buffer), _) => {
                buffer.write_part(self.axis, start, leaf.any, taken)?
            }
        }
        Ok(())
    }

    /// Some positions, which must never be written again. It is a view where the leaf allows one.
    #[inline]
    pub(super) fn range<L: TypedLeaf>(&self, positions: Range<usize>) -> Result<L> {
        match &self.store {
            ColumnStore::Host(arena) => L::from_owned(OwnedLeaf::Host(arena.range(positions)?)),
            ColumnStore::Foreign(buffer) => typed::<L>(&**buffer)?.sliced(self.axis, positions),
        }
    }

    /// A copy of these positions.
    pub(super) fn gather<L: TypedLeaf>(&self, positions: &[usize]) -> Result<L> {
        let buffer = match &self.store {
            ColumnStore::Host(arena) => {
                return L::from_owned(OwnedLeaf::Host(arena.gather(positions)?));
            }
            ColumnStore::Foreign(buffer) => typed::<L>(&**buffer)?,
        };
        let gathered = buffer.gathered(self.axis, positions)?;
        // On a later axis, a gather joins slices, and may leave a lone one as a view.
        if self.axis == 0 {
            Ok(gathered)
        } else {
            detached(&gathered)
        }
    }
}

pub(super) fn foreign(any: &dyn AnyLeaf) -> LeafRef<'_> {
    LeafRef { any, host: None }
}

fn typed<L: Any>(buffer: &dyn AnyLeaf) -> Result<&L> {
    foreign(buffer).downcast().ok_or_else(lost_step)
}

/// The leaf's elements, apart from its gradient graph and from later changes to a variable that it is.
pub(super) fn detached<L: TypedLeaf>(leaf: &L) -> Result<L> {
    let dims = leaf.extent();
    let is_scalar = dims.is_empty();
    let with_axis: &[usize] = if is_scalar { &[1] } else { &dims };
    let Some(mut copy) = leaf.buffer_like(with_axis)? else {
        return Ok(leaf.clone());
    };
    copy.write_part(0, 0, leaf, 0..with_axis[0])?;
    let copy: L = OwnedLeaf::Boxed(copy).unbox()?;
    if is_scalar {
        copy.reshaped(&[])
    } else {
        Ok(copy)
    }
}
