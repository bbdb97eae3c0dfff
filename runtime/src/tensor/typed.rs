use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::{DimVec, DynTensor, MAX_RANK, element_count, reserve, show_dims, wrong_dtype};
use crate::base::dtype::{DType, Element};
use crate::base::error::{Error, Result, bail};

/// An immutable, contiguous, row-major tensor.
///
/// Its memory is shared, so `clone`, `reshape`, `index` and `slice` copy nothing. It does no
/// arithmetic: compute on [`as_slice`](Self::as_slice), or on `view()` with ndarray.
///
/// Up to rank 4, its dims need no allocation.
///
/// ```
/// use extype::Tensor;
///
/// let matrix = Tensor::from_vec(vec![1, 2, 3, 4, 5, 6], [2, 3])?;
/// assert_eq!(matrix, Tensor::from([[1, 2, 3], [4, 5, 6]]));
/// assert_eq!(matrix.index(1)?.as_slice(), [4, 5, 6]);
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, PartialEq)]
// The bound `T: Element` is on the impls alone. On the struct, it would make `Tensor<usize>`
// an error wherever a derive repeats the type, which is several times for each field.
pub struct Tensor<T>(DynTensor, PhantomData<T>);

impl<T: Element> Tensor<T> {
    /// Takes `elements`, in row-major order, without a copy.
    ///
    /// # Errors
    ///
    /// If the dims overflow or hold another number of elements.
    pub fn from_vec(elements: Vec<T>, dims: impl AsRef<[usize]>) -> Result<Self> {
        Self::from_owner(elements, dims)
    }

    /// Shares memory that something else owns, such as a file mapping or another library's buffer.
    /// The owner is dropped with the last tensor that uses it.
    ///
    /// # Errors
    ///
    /// If the dims overflow or hold another number of elements.
    pub fn from_owner(
        owner: impl AsRef<[T]> + Send + Sync + 'static,
        dims: impl AsRef<[usize]>,
    ) -> Result<Self> {
        DynTensor::flat(owner)
            .with_dims(dims.as_ref())
            .map(Self::wrap)
    }

    /// A matrix of rows that each have `N` elements. No rows give the dims `[0, N]`.
    ///
    /// ```
    /// let boxes = vec![[0, 0, 4, 4], [1, 2, 3, 5]];
    /// assert_eq!(extype::Tensor::from_rows(boxes).dims(), [2, 4]);
    /// ```
    // Not `From<Vec<[T; N]>>`, which would leave the type of `vec![].into()` ambiguous.
    pub fn from_rows<const N: usize>(rows: impl IntoIterator<Item = [T; N]>) -> Self {
        let rows = Vec::from_iter(rows);
        let dims = [rows.len(), N];
        Self::literal(rows.into_flattened(), &dims)
    }

    /// A tensor with no axes and one element.
    pub fn scalar(element: T) -> Self {
        Self::literal([element], &[])
    }

    /// A tensor of zeros, `false` or empty strings.
    ///
    /// # Errors
    ///
    /// If the dims overflow or the memory cannot be had.
    pub fn zeros(dims: impl AsRef<[usize]>) -> Result<Self> {
        DynTensor::zeros(T::DTYPE, dims).map(Self::wrap)
    }

    /// A tensor in which every element is `element`.
    ///
    /// # Errors
    ///
    /// If the dims overflow or the memory cannot be had.
    pub fn full(dims: impl AsRef<[usize]>, element: T) -> Result<Self> {
        let dims = dims.as_ref();
        let count = element_count(dims)?;
        let mut elements = reserve(count)?;
        elements.resize(count, element);
        Ok(Self::literal(elements, dims))
    }

    /// A tensor whose elements come from their indices, in row-major order.
    ///
    /// ```
    /// let causal = extype::Tensor::from_fn([2, 2], |index| index[1] <= index[0])?;
    /// assert_eq!(causal.as_slice(), [true, false, true, true]);
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the dims overflow or the memory cannot be had.
    pub fn from_fn(
        dims: impl AsRef<[usize]>,
        mut element: impl FnMut(&[usize]) -> T,
    ) -> Result<Self> {
        let dims = dims.as_ref();
        let count = element_count(dims)?;
        let Some((&width, outer)) = dims.split_last() else {
            return Ok(Self::scalar(element(&[])));
        };
        let mut elements = reserve(count)?;
        let index = &mut [0; MAX_RANK][..dims.len()];
        while elements.len() < count {
            elements.extend((0..width).map(|last| {
                index[outer.len()] = last;
                element(index)
            }));
            for (position, &size) in index.iter_mut().zip(outer).rev() {
                *position += 1;
                if *position < size {
                    break;
                }
                *position = 0;
            }
        }
        Ok(Self::literal(elements, dims))
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        T::DTYPE
    }

    /// The size of each axis.
    #[doc(alias = "shape")]
    #[inline]
    pub fn dims(&self) -> &[usize] {
        self.0.dims()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the tensor has no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The elements in row-major order.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        self.0.elements().unwrap_or_default()
    }

    /// The elements in row-major order.
    #[inline]
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.as_slice().iter()
    }

    /// The element at an index for each axis. It is `None` if one is out of range, or their number is not the rank.
    #[inline]
    pub fn get(&self, index: impl AsRef<[usize]>) -> Option<&T> {
        let index = Some(index.as_ref()).filter(|index| index.len() == self.dims().len())?;
        let step = |position: usize, (&index, &size): (&usize, &usize)| {
            (index < size).then(|| position * size + index)
        };
        self.as_slice()
            .get(index.iter().zip(self.dims()).try_fold(0, step)?)
    }

    /// The only element, whatever the rank.
    ///
    /// # Errors
    ///
    /// If there are more, or none.
    #[inline]
    pub fn item(&self) -> Result<T> {
        match self.as_slice() {
            [only] => Ok(only.clone()),
            _ => bail!(
                Shape,
                "expected a tensor of one element, found shape {}",
                show_dims(self.dims())
            ),
        }
    }

    /// The same tensor with its dtype erased.
    #[inline]
    pub fn as_dyn(&self) -> &DynTensor {
        &self.0
    }

    /// The elements in row-major order. There is no copy if the tensor came from a `Vec` and nothing
    /// else shares it.
    pub fn into_vec(self) -> Vec<T> {
        self.0
            .try_into_vec()
            .unwrap_or_else(|shared| Self::wrap(shared).as_slice().to_vec())
    }

    /// A tensor of the same dims, with `convert` applied to each element.
    pub fn map<U: Element>(&self, convert: impl FnMut(&T) -> U) -> Tensor<U> {
        Tensor::literal(
            self.as_slice().iter().map(convert).collect::<Vec<_>>(),
            self.dims(),
        )
    }

    /// The same elements under other dims.
    ///
    /// # Errors
    ///
    /// If the dims hold another number of elements.
    pub fn reshape(&self, dims: impl AsRef<[usize]>) -> Result<Self> {
        self.0.reshape(dims).map(Self::wrap)
    }

    /// One row of axis 0, without that axis.
    ///
    /// # Errors
    ///
    /// If the tensor is a scalar or the index is out of range.
    pub fn index(&self, index: usize) -> Result<Self> {
        self.0.index(index).map(Self::wrap)
    }

    /// Some rows of axis 0.
    ///
    /// # Errors
    ///
    /// If the tensor is a scalar or the range is out of bounds.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(rows).map(Self::wrap)
    }

    /// A range along any axis. It is copied only if it is not contiguous.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range is out of bounds.
    pub fn slice_axis(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice_axis(axis, range).map(Self::wrap)
    }

    /// For elements whose number is known to match `dims`.
    pub(crate) fn literal(
        elements: impl AsRef<[T]> + Send + Sync + 'static,
        dims: &[usize],
    ) -> Self {
        Self::wrap(DynTensor::flat(elements).window(0, DimVec::new(dims)))
    }

    /// For a tensor that is known to hold `T`.
    #[inline(always)]
    pub(crate) fn wrap(tensor: DynTensor) -> Self {
        Self(tensor, PhantomData)
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Element> From<Tensor<T>> for DynTensor {
    #[inline]
    fn from(tensor: Tensor<T>) -> Self {
        tensor.0
    }
}

impl<T: Element> TryFrom<DynTensor> for Tensor<T> {
    type Error = Error;

    #[inline(always)]
    fn try_from(tensor: DynTensor) -> Result<Self> {
        if tensor.dtype() == T::DTYPE {
            Ok(Self::wrap(tensor))
        } else {
            Err(wrong_dtype(T::DTYPE, tensor.dtype()))
        }
    }
}

impl<T: Element> From<Vec<T>> for Tensor<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::wrap(DynTensor::flat(elements))
    }
}

impl<T: Element> From<&[T]> for Tensor<T> {
    fn from(elements: &[T]) -> Self {
        elements.to_vec().into()
    }
}

impl<T: Element> FromIterator<T> for Tensor<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Vec::from_iter(elements).into()
    }
}

impl<T: Element, const A: usize> From<[T; A]> for Tensor<T> {
    fn from(elements: [T; A]) -> Self {
        Vec::from(elements).into()
    }
}

macro_rules! from_nested_arrays {
    ($($array:ty: $first:ident $(, $size:ident $flatten:ident)+;)*) => {$(
        impl<T: Element, const $first: usize $(, const $size: usize)+> From<$array> for Tensor<T> {
            fn from(nested: $array) -> Self {
                Self::literal(Vec::from(nested)$(.$flatten())+, &[$first $(, $size)+])
            }
        }
    )*};
}
from_nested_arrays! {
    [[T; B]; A]: A, B into_flattened;
    [[[T; C]; B]; A]: A, B into_flattened, C into_flattened;
    [[[[T; D]; C]; B]; A]: A, B into_flattened, C into_flattened, D into_flattened;
    [[[[[T; E]; D]; C]; B]; A]: A, B into_flattened, C into_flattened, D into_flattened, E into_flattened;
}

impl<'a, T: Element> IntoIterator for &'a Tensor<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<const A: usize> From<[&str; A]> for Tensor<String> {
    fn from(texts: [&str; A]) -> Self {
        texts.map(String::from).into()
    }
}
