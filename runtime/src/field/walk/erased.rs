//! Leaves with their types erased: what a walk that only reads sees of a tensor, dense or not.

use std::any::Any;
use std::ops::Range;

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::Dims;
use crate::spec::{AnySpec, Layout, SpecNode, TensorShape, TensorSpec};
use crate::tensor::{self, DynTensor, Lent, Tensor};

/// A dense [`Leaf`](crate::Leaf), or a composite such as a ragged tensor.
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

    /// The row splits of each ragged axis, outermost first.
    fn ragged_levels(&self) -> &[Tensor<i64>] {
        &[]
    }

    fn with_values(&self, values: OwnedLeaf) -> Result<OwnedLeaf> {
        Ok(values)
    }

    /// A range of a dense leaf on the host. The rest is not copied.
    #[cfg(feature = "arrow")]
    fn range_on_host(&self, _axis: usize, _range: Range<usize>) -> Result<DynTensor> {
        Err(not_dense())
    }

    /// [`Leaf::lend`](crate::Leaf::lend).
    fn lent(&self) -> Option<Lent<'_>> {
        None
    }

    /// The elements, if our own code may make the result of a copy: it would lose no gradient and no device.
    #[inline]
    fn lent_for_copy(&self) -> Option<Lent<'_>> {
        let loses_nothing = !self.is_in_graph() && self.is_where_it_would_be_made();
        loses_nothing.then(|| self.lent())?
    }

    fn is_in_graph(&self) -> bool {
        false
    }

    fn is_where_it_would_be_made(&self) -> bool {
        true
    }

    /// [`Leaf::new_buffer`](crate::Leaf::new_buffer).
    fn buffer_like(&self, _dims: &[usize]) -> Result<Option<Box<dyn AnyLeaf>>> {
        Ok(None)
    }

    /// Copies the positions `taken` of `part` into this buffer, from `start` on. The part has the
    /// buffer's type, dtype and other dims. It may lack the axis if it is one position.
    fn write_part(
        &mut self,
        _axis: usize,
        _start: usize,
        _part: &dyn AnyLeaf,
        _taken: Range<usize>,
    ) -> Result<()> {
        Err(not_dense())
    }
}

#[cold]
pub(crate) fn not_dense() -> Error {
    let found = "a ragged or sparse one";
    Error::mismatch(ErrorKind::Unsupported, "a dense tensor", found)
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

impl OwnedLeaf {
    /// The leaf of type `L` that is boxed here. Any other is a mistake of whoever converts a value.
    pub(crate) fn unbox<L: Any>(self) -> Result<L> {
        let found = match self {
            Self::Boxed(leaf) => match (leaf as Box<dyn Any>).downcast() {
                Ok(leaf) => return Ok(*leaf),
                Err(_) => "another type of tensor",
            },
            Self::Host(_) => "a dense tensor",
            Self::Parts(_) => "a ragged or sparse tensor",
        };
        let expected = std::any::type_name::<L>();
        bail!(Structure, "expected a {expected}, found {found}")
    }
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

    /// The elements of a dense leaf on the host, copied only if they cannot be lent.
    #[inline]
    pub(crate) fn read(self) -> Result<Lent<'a>> {
        match self.host {
            Some(host) => Ok(host.clone().into()),
            None => match self.any.lent() {
                Some(lent) => Ok(lent),
                None => Ok(self.parts()?.swap_remove(0).into()),
            },
        }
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
