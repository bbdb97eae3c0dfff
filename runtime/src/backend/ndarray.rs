//! ndarray's `Array` and `ArcArray` as leaves, in any memory layout, and views of our tensors.

use std::ops::Range;

use ndarray::{ArcArray, Array, ArrayView, ArrayViewD, Axis, Dimension};

use crate::base::dtype::{DType, Element};
use crate::base::error::{Error, Result, bail};
use crate::field::{Dims, Leaf, gather_by_slices, typed_leaf_markers};
use crate::tensor::{
    self, DimVec, DynTensor, Lent, Tensor, axis_size, check_index, check_indices, range_within,
    reserve, show_dims,
};

impl<T: Element> Tensor<T> {
    /// The tensor as an ndarray view, without a copy.
    ///
    /// ```
    /// use extype::Tensor;
    ///
    /// let doubled = Tensor::from(&Tensor::from([[1, 2], [3, 4]]).view() * 2);
    /// assert_eq!(doubled, Tensor::from([[2, 4], [6, 8]]));
    /// ```
    pub fn view(&self) -> ArrayViewD<'_, T> {
        ArrayView::from_shape(self.dims(), self.as_slice())
            .expect("a tensor's dims match its elements")
    }

    /// The tensor as an ndarray view of a fixed rank, without a copy.
    ///
    /// ```
    /// let matrix = extype::Tensor::from([[1, 2], [3, 4]]);
    /// let view = matrix.view_as::<ndarray::Ix2>()?;
    /// assert_eq!(view.dot(&view)[[0, 0]], 7);
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the tensor has another rank.
    #[inline]
    pub fn view_as<D: Dimension>(&self) -> Result<ArrayView<'_, T, D>> {
        let view = ArrayView::from_shape(dimension::<D>(self.dims())?, self.as_slice());
        Ok(view.expect("a tensor's dims match its elements"))
    }
}

/// There is no copy if the array is in standard layout.
impl<T: Element, D: Dimension> From<Array<T, D>> for Tensor<T> {
    fn from(array: Array<T, D>) -> Self {
        if !array.is_standard_layout() {
            return array.view().into();
        }
        let dims = DimVec::new(array.shape());
        let (elements, start) = array.into_raw_vec_and_offset();
        let tensor = DynTensor::flat(elements).window(start.unwrap_or(0), dims);
        Self::try_from(tensor).expect("the elements are of type `T`")
    }
}

/// There is no copy if the array is in standard layout.
impl<T: Element, D: Dimension + 'static> From<ArcArray<T, D>> for Tensor<T> {
    fn from(array: ArcArray<T, D>) -> Self {
        struct Contiguous<T, D>(ArcArray<T, D>);
        impl<T, D: Dimension> AsRef<[T]> for Contiguous<T, D> {
            fn as_ref(&self) -> &[T] {
                self.0.as_slice().unwrap_or_default()
            }
        }
        let dims = DimVec::new(array.shape());
        if array.is_standard_layout() {
            Self::literal(Contiguous(array), &dims)
        } else {
            array.view().into()
        }
    }
}

/// Copies the elements.
impl<T: Element, D: Dimension> From<ArrayView<'_, T, D>> for Tensor<T> {
    fn from(view: ArrayView<'_, T, D>) -> Self {
        Self::literal(
            view.as_slice()
                .map_or_else(|| view.iter().cloned().collect(), <[T]>::to_vec),
            view.shape(),
        )
    }
}

/// There is no copy if the tensor came from a `Vec` or an `Array` and nothing else shares it.
impl<T: Element, D: Dimension> TryFrom<Tensor<T>> for Array<T, D> {
    type Error = Error;

    #[inline]
    fn try_from(tensor: Tensor<T>) -> Result<Self> {
        let dims = dimension::<D>(tensor.dims())?;
        Ok(Self::from_shape_vec(dims, tensor.into_vec())
            .expect("a tensor's dims match its elements"))
    }
}

#[inline]
fn dimension<D: Dimension>(dims: &[usize]) -> Result<D> {
    if let Some(rank) = D::NDIM.filter(|&rank| rank != dims.len()) {
        bail!(
            Shape,
            "expected rank {rank}, the rank of the array type, found shape {}",
            show_dims(dims)
        );
    }
    let mut dimension = D::zeros(dims.len());
    dimension.slice_mut().copy_from_slice(dims);
    Ok(dimension)
}

/// A broadcast array can stand for more elements than memory holds, so the copy is fallible.
fn copy_to_host<T: Element, D: Dimension>(view: ArrayView<'_, T, D>) -> Result<DynTensor> {
    let mut elements = reserve(view.len())?;
    match view.as_slice() {
        Some(contiguous) => elements.extend_from_slice(contiguous),
        None => elements.extend(view.iter().cloned()),
    }
    Tensor::from_vec(elements, view.shape()).map(DynTensor::from)
}

/// It reads only the positions that it takes.
fn gather_in_any_layout<T: Element, D: Dimension>(
    view: ArrayView<'_, T, D>,
    axis: usize,
    indices: &[usize],
) -> Result<DynTensor> {
    check_indices(indices, axis_size(view.shape(), axis)?)?;
    let slice = |range: Range<usize>| copy_to_host(view.slice_axis(Axis(axis), range.into()));
    gather_by_slices(indices, slice, |parts| {
        tensor::concat(parts.iter().copied(), axis)
    })
}

macro_rules! array_leaf {
    ($array:ident, |$this:ident| $to_dyn:expr, |$whole:ident| $part_of:expr) => {
        crate::__field_for_leaf!([T: Element, D: Dimension + 'static] $array<T, D>);

        typed_leaf_markers!([D: Dimension] $array<T, D>);

        impl<T: Element, D: Dimension + 'static> Leaf for $array<T, D> {
            const DTYPE: Option<DType> = Some(T::DTYPE);
            const RANK: Option<usize> = D::NDIM;

            fn dtype(&self) -> DType {
                T::DTYPE
            }

            #[inline]
            fn dims(&self) -> Dims<'_> {
                self.shape().into()
            }

            fn to_dyn(&self) -> Result<DynTensor> {
                let $this = self;
                $to_dyn
            }

            #[inline]
            fn from_dyn(tensor: DynTensor) -> Result<Self> {
                Array::try_from(Tensor::try_from(tensor)?).map(Self::from)
            }

            #[inline]
            fn lend(leaf: &Self) -> Option<Lent<'_>> {
                Lent::new(leaf.as_slice()?, leaf.shape()).ok()
            }

            fn equal(a: &Self, b: &Self) -> bool {
                match (Self::lend(a), Self::lend(b)) {
                    (Some(a), Some(b)) => *a == *b,
                    _ => a == b,
                }
            }

            fn gather(leaf: &Self, indices: &[usize]) -> Result<Self> {
                Self::gather_axis(leaf, 0, indices)
            }

            fn gather_axis(leaf: &Self, axis: usize, indices: &[usize]) -> Result<Self> {
                Self::from_dyn(gather_in_any_layout(leaf.view(), axis, indices)?)
            }

            fn slice_axis(leaf: &Self, axis: usize, range: Range<usize>) -> Result<Self> {
                let range = range_within(range, axis_size(leaf.shape(), axis)?)?;
                let $whole = leaf;
                Ok($part_of.slice_axis_move(Axis(axis), range.into()).into_owned_or_shared())
            }

            fn index(leaf: &Self, index: usize) -> Result<Self> {
                check_index(index, axis_size(leaf.shape(), 0)?)?;
                let dims = dimension::<D>(&leaf.shape()[1..])?;
                let row = Leaf::slice_axis(leaf, 0, index..index + 1)?;
                Ok(row.into_shape_clone(dims).expect("a row has the elements of its dims"))
            }
        }
    };
}
array_leaf!(Array, |array| copy_to_host(array.view()), |array| array
    .view());
array_leaf!(
    ArcArray,
    |array| match array.is_standard_layout() {
        true => DynTensor::from(Tensor::from(array.clone())).with_dims(array.shape()),
        false => copy_to_host(array.view()),
    },
    |array| array.clone()
);

/// A part of an `Array` is copied out of a view; a part of an `ArcArray` shares its memory.
trait ArrayPart {
    type Leaf;

    fn into_owned_or_shared(self) -> Self::Leaf;
}

impl<T: Clone, D: Dimension> ArrayPart for ArrayView<'_, T, D> {
    type Leaf = Array<T, D>;

    fn into_owned_or_shared(self) -> Self::Leaf {
        self.to_owned()
    }
}

impl<T, D> ArrayPart for ArcArray<T, D> {
    type Leaf = Self;

    fn into_owned_or_shared(self) -> Self {
        self
    }
}
