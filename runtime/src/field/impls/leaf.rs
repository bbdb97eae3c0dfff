//! The trait for tensor types, and its impls for ours.

use std::ops::{Deref, Range};

use crate::base::dtype::{DType, Element};
use crate::base::error::{Result, bail};
use crate::field::{Dims, Field, HoldsDType, HoldsNumbers, HoldsTensors, LeafRef, OwnedLeaf};
use crate::field::{gather_by_slices, typed_leaf_markers};
use crate::spec::TensorSpec;
use crate::tensor::{self, DynTensor, Lent, Tensor};

/// A tensor type that can be a field.
///
/// To make your own type a leaf, or a newtype around another crate's, implement the required items
/// and call [`impl_leaf!`](crate::impl_leaf). The provided functions go through a [`DynTensor`] on the
/// host; override them to keep a tensor on its device or in its gradient graph. They take no `self`,
/// so that importing this trait hides no method of the type.
///
/// ```
/// use extype::{DType, Dims, DynTensor, Leaf, Result, Tensor, impl_leaf, spec_of};
///
/// #[derive(Clone)]
/// struct Samples(Vec<f32>);
///
/// impl Leaf for Samples {
///     const DTYPE: Option<DType> = Some(DType::F32);
///     const RANK: Option<usize> = Some(1);
///
///     fn dtype(&self) -> DType {
///         DType::F32
///     }
///     fn dims(&self) -> Dims<'_> {
///         [self.0.len()].into()
///     }
///     fn to_dyn(&self) -> Result<DynTensor> {
///         Ok(Tensor::from(self.0.clone()).into())
///     }
///     fn from_dyn(tensor: DynTensor) -> Result<Self> {
///         Ok(Self(Tensor::try_from(tensor)?.into_vec()))
///     }
/// }
/// impl_leaf!(Samples);
///
/// assert_eq!(spec_of(&Samples(vec![0.5; 3])).to_string(), "f32[3]");
/// ```
pub trait Leaf: Field<Spec = TensorSpec> + HoldsTensors {
    /// The dtype of every value of the type, or `None` if it is known only at run time.
    const DTYPE: Option<DType>;

    /// The rank of every value of the type, if it has one.
    const RANK: Option<usize> = None;

    #[doc(hidden)]
    const __IS_OURS: bool = false;

    /// The type of the elements.
    fn dtype(&self) -> DType;

    /// The size of each axis.
    fn dims(&self) -> Dims<'_>;

    /// The tensor on the host, copied if need be.
    fn to_dyn(&self) -> Result<DynTensor>;

    /// The tensor from the host. This crate passes only one that has `DTYPE` and `RANK`.
    fn from_dyn(tensor: DynTensor) -> Result<Self>;

    /// The elements, if they lie in row-major order in the host's memory. They are then read without a copy.
    ///
    /// A tensor that lends them and has no gradient is joined, gathered and padded by this crate's own code, whatever
    /// the type overrides.
    fn lend(_leaf: &Self) -> Option<Lent<'_>> {
        None
    }

    /// Whether the tensor is part of a gradient graph. A call that would cut it off from that refuses it.
    fn has_gradient(_leaf: &Self) -> bool {
        false
    }

    /// Whether the tensor is where [`from_dyn`](Self::from_dyn) would put it. A call that would take it
    /// through the host and back refuses one that is not.
    fn is_on_default_device(_leaf: &Self) -> bool {
        true
    }

    /// Whether dtypes, dims and elements are equal. NaN differs from NaN.
    fn equal(a: &Self, b: &Self) -> bool {
        matches!((read(a), read(b)), (Ok(a), Ok(b)) if *a == *b)
    }

    /// Joins one or more tensors of one dtype and shape along a new first axis.
    fn stack(items: &[&Self]) -> Result<Self> {
        from_host(tensor::stack(
            to_host(items)?.iter().map(Deref::deref),
            0,
            None,
        )?)
    }

    /// Joins one or more tensors that differ only along `axis`.
    fn concat(items: &[&Self], axis: usize) -> Result<Self> {
        from_host(tensor::concat(
            to_host(items)?.iter().map(Deref::deref),
            axis,
        )?)
    }

    /// A range along `axis`.
    fn slice_axis(leaf: &Self, axis: usize, range: Range<usize>) -> Result<Self> {
        from_host(for_round_trip(leaf)?.slice_axis(axis, range)?)
    }

    /// One row of axis 0, without that axis.
    fn index(leaf: &Self, index: usize) -> Result<Self> {
        from_host(for_round_trip(leaf)?.index(index)?)
    }

    /// The rows of axis 0 at `indices`.
    fn gather(leaf: &Self, indices: &[usize]) -> Result<Self> {
        from_host(for_round_trip(leaf)?.gather(indices)?)
    }

    /// The positions `indices` of any axis. Unless that is 0, the provided function joins slices.
    fn gather_axis(leaf: &Self, axis: usize, indices: &[usize]) -> Result<Self> {
        if axis == 0 {
            return Self::gather(leaf, indices);
        }
        let slice = |range| Self::slice_axis(leaf, axis, range);
        gather_by_slices(indices, slice, |parts| Self::concat(parts, axis))
    }

    /// Puts `fill`, a scalar of the leaf's dtype, before and after the elements on each axis.
    fn pad(leaf: &Self, widths: &[(usize, usize)], fill: &DynTensor) -> Result<Self> {
        from_host(for_round_trip(leaf)?.pad(widths, fill)?)
    }

    /// The same elements, in row-major order, under dims that hold as many.
    fn reshape(leaf: &Self, dims: &[usize]) -> Result<Self> {
        from_host(for_round_trip(leaf)?.reshape(dims)?)
    }

    /// The tensor with two of its axes exchanged.
    fn swap_axes(leaf: &Self, first: usize, second: usize) -> Result<Self> {
        from_host(for_round_trip(leaf)?.swap_axes(first, second)?)
    }

    /// Room for a [`RingBuffer`](crate::RingBuffer) or a [`GrowingBuffer`](crate::GrowingBuffer): a new tensor
    /// of `dims`, with the dtype and device of `like` and outside any gradient graph. With `None` the buffers
    /// keep such tensors on the host.
    ///
    /// A type that gives one overrides [`write_buffer`](Self::write_buffer) too, and its `gather` must copy.
    fn new_buffer(_like: &Self, _dims: &[usize]) -> Result<Option<Self>> {
        Ok(None)
    }

    /// Copies the elements of `part`, without its gradients, into a tensor from [`new_buffer`](Self::new_buffer).
    /// They go to the positions from `start` on along `axis`, which no slice in use covers.
    fn write_buffer(_buffer: &mut Self, _axis: usize, _start: usize, _part: &Self) -> Result<()> {
        bail!(
            Unsupported,
            "expected `Leaf::write_buffer` beside `Leaf::new_buffer`, found only the default"
        )
    }

    /// Fails if the elements have no [`DType`], and [`dtype`](Self::dtype) only names their storage.
    #[doc(hidden)]
    fn __check_dtype(&self) -> Result<()> {
        Ok(())
    }

    #[doc(hidden)]
    fn __into_owned(self) -> OwnedLeaf {
        OwnedLeaf::Boxed(Box::new(self))
    }
}

impl<'a> LeafRef<'a> {
    #[inline]
    pub(crate) fn dense<L: Leaf>(leaf: &'a L) -> Self {
        let host = leaf.__erased().__host();
        Self { any: leaf, host }
    }
}

fn to_host<'a, L: Leaf>(items: &[&'a L]) -> Result<Vec<Lent<'a>>> {
    items.iter().map(|item| for_round_trip(*item)).collect()
}

fn for_round_trip<L: Leaf>(leaf: &L) -> Result<Lent<'_>> {
    LeafRef::dense(leaf).refuse_round_trip(
        "a provided function of `Leaf`",
        "an override of that function",
    )?;
    read(leaf)
}

/// The elements on the host, copied only if they cannot be lent.
#[inline]
pub(super) fn read<L: Leaf>(leaf: &L) -> Result<Lent<'_>> {
    L::lend(leaf).map_or_else(|| leaf.to_dyn().map(Lent::from), Ok)
}

/// [`Leaf::from_dyn`], once the tensor is known to suit the type.
#[inline(always)]
pub(crate) fn from_host<L: Leaf>(tensor: DynTensor) -> Result<L> {
    if let Some(dtype) = L::DTYPE.filter(|&dtype| dtype != tensor.dtype()) {
        return Err(tensor::wrong_dtype(dtype, tensor.dtype()));
    }
    if let Some(rank) = L::RANK.filter(|&rank| rank != tensor.dims().len()) {
        bail!(
            Shape,
            "expected rank {rank}, the rank of the field's type, found shape {}",
            tensor::show_dims(tensor.dims())
        );
    }
    L::from_dyn(tensor)
}

/// Makes a type that implements [`Leaf`] a [`Field`].
///
/// Write `impl_leaf!(MyTensor)`, or, with generic parameters, `impl_leaf!([B: Backend] MyTensor<B>)`.
/// A blanket impl cannot do this, as it would overlap with the one for `Box`.
#[macro_export]
macro_rules! impl_leaf {
    ([$($generics:tt)*] $leaf:ty) => {
        $crate::__field_for_leaf!([$($generics)*] $leaf);
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::__private::HoldsTensors for $leaf {}
        // Whether the `dtype` attribute holds is checked when a value is made.
        #[diagnostic::do_not_recommend]
        impl<__E, $($generics)*> $crate::__private::HoldsDType<__E> for $leaf {}
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::__private::HoldsNumbers for $leaf {}
    };
    ($leaf:ty) => {
        $crate::impl_leaf!([] $leaf);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __field_for_leaf {
    ([$($generics:tt)*] $leaf:ty $(, $($host:tt)*)?) => {
        impl<$($generics)*> $crate::__private::Read for $leaf {
            #[inline]
            fn __node(&self) -> $crate::__private::Node<'_> {
                $crate::__private::Node::Leaf($crate::__private::TypedLeaf::as_leaf(self))
            }

            $($($host)*)?
        }

        impl<$($generics)*> $crate::Field for $leaf {
            type Spec = $crate::TensorSpec;
            type SpecInput = $crate::TensorSpec;
            type SpecOutput = $crate::TensorSpec;

            const __REACH_0: $crate::__private::Reach = $crate::__private::Reach::Tensor {
                rank: <Self as $crate::Leaf>::RANK,
                dtype: <Self as $crate::Leaf>::DTYPE,
            };

            #[inline]
            fn __erased(&self) -> &dyn $crate::__private::Read {
                self
            }

            fn __describe() -> $crate::__private::TypeInfo {
                $crate::__private::TypeInfo::Leaf(<Self as $crate::__private::TypedLeaf>::info())
            }

            #[inline(always)]
            fn __build<__S: $crate::__private::Source>(source: &mut __S, at: &__S::Place) -> $crate::Result<Self> {
                source.leaf(at)
            }
        }
    };
}

macro_rules! host_leaf {
    ([$($generics:tt)*] $leaf:ty, $dtype:expr, |$this:ident| $host:expr) => {
        __field_for_leaf! {
            [$($generics)*] $leaf,
            #[inline]
            fn __host(&self) -> Option<&DynTensor> {
                let $this = self;
                Some($host)
            }
        }

        impl<$($generics)*> Leaf for $leaf {
            const DTYPE: Option<DType> = $dtype;
            const __IS_OURS: bool = true;

            fn dtype(&self) -> DType {
                self.dtype()
            }

            fn dims(&self) -> Dims<'_> {
                self.dims().into()
            }

            fn to_dyn(&self) -> Result<DynTensor> {
                Ok(self.clone().into())
            }

            fn lend(leaf: &Self) -> Option<Lent<'_>> {
                Some(DynTensor::from(leaf.clone()).into())
            }

            #[inline(always)]
            fn from_dyn(tensor: DynTensor) -> Result<Self> {
                tensor.try_into().map_err(Into::into)
            }

            #[inline]
            fn __into_owned(self) -> OwnedLeaf {
                OwnedLeaf::Host(self.into())
            }
        }
    };
}
host_leaf!([T: Element] Tensor<T>, Some(T::DTYPE), |tensor| tensor.as_dyn());
host_leaf!([] DynTensor, None, |tensor| tensor);

typed_leaf_markers!([] Tensor<T>);
#[diagnostic::do_not_recommend]
impl HoldsTensors for DynTensor {}
#[diagnostic::do_not_recommend]
impl HoldsNumbers for DynTensor {}
#[diagnostic::do_not_recommend]
impl<E> HoldsDType<E> for DynTensor {}
