//! ndarray's `Array` and `ArcArray` as leaves, in any memory layout, and views of our tensors.

use std::ops::Range;

use ndarray::{ArcArray, Array, ArrayBase, ArrayView, ArrayViewD, Axis, Data, Dimension, IxDyn};

use crate::base::dtype::{DType, Element};
use crate::base::error::{Error, ErrorKind, Result};
use crate::field::{Dims, Leaf, typed_leaf_markers};
use crate::tensor::{
    DimVec, DynTensor, Tensor, axis_size, check_index, range_within, reserve, show_dims,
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

    fn try_from(tensor: Tensor<T>) -> Result<Self> {
        let dims = DimVec::new(tensor.dims());
        with_rank(
            Array::from_shape_vec(IxDyn(&dims), tensor.into_vec())
                .expect("a tensor's dims match its elements"),
        )
    }
}

fn with_rank<S: Data, D: Dimension>(array: ArrayBase<S, IxDyn>) -> Result<ArrayBase<S, D>> {
    let dims = DimVec::new(array.shape());
    array.into_dimensionality().map_err(|_| {
        let expected = format!(
            "rank {}, the rank of the array type",
            D::NDIM.unwrap_or_default()
        );
        Error::mismatch(
            ErrorKind::Shape,
            expected,
            format_args!("shape {}", show_dims(&dims)),
        )
    })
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

            fn dims(&self) -> Dims<'_> {
                self.shape().into()
            }

            fn to_dyn(&self) -> Result<DynTensor> {
                let $this = self;
                $to_dyn
            }

            fn from_dyn(tensor: DynTensor) -> Result<Self> {
                Array::try_from(Tensor::try_from(tensor)?).map(Self::from)
            }

            fn equal(a: &Self, b: &Self) -> bool {
                a == b
            }

            fn slice_axis(leaf: &Self, axis: usize, range: Range<usize>) -> Result<Self> {
                let range = range_within(range, axis_size(leaf.shape(), axis)?)?;
                let $whole = leaf;
                Ok($part_of.slice_axis_move(Axis(axis), range.into()).into_owned_or_shared())
            }

            fn index(leaf: &Self, index: usize) -> Result<Self> {
                check_index(index, axis_size(leaf.shape(), 0)?)?;
                let $whole = leaf;
                Ok(with_rank($part_of.into_dyn().index_axis_move(Axis(0), index))?.into_owned_or_shared())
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
