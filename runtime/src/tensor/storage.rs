//! The memory of a tensor. All reading of it through pointers is in this file.

use std::any::Any;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;

use super::memory::{Memory, alignment};
use super::owner::Owner;
use super::{DimVec, MAX_RANK, check_count, element_count, show_dims};
use crate::base::dtype::{DType, Element, with_element};
use crate::base::error::{Error, ErrorKind, Result, bail};

/// A tensor whose dtype is known at run time. Otherwise it is like a [`Tensor`](crate::Tensor), and the
/// two convert without a copy.
///
/// ```
/// use extype::{DType, DynTensor, Tensor};
///
/// let erased = DynTensor::from(Tensor::from([1i64, 2]));
/// assert_eq!((erased.dtype(), erased.dims()), (DType::I64, &[2][..]));
/// assert!(Tensor::<f32>::try_from(erased.clone()).is_err());
/// assert_eq!(Tensor::<i64>::try_from(erased)?.as_slice(), [1, 2]);
/// # Ok::<(), extype::Error>(())
/// ```
pub struct DynTensor {
    // Invariant: `data` points to `len` valid, aligned elements of `dtype`, which nothing changes or
    // frees while `owner` lives; `len` is the product of `dims`. Only the tensor inside an `Arena`, or one
    // that shares nothing, changes.
    data: NonNull<u8>,
    len: usize,
    dims: DimVec,
    dtype: DType,
    /// `None` only inside a `Lent`, which stands in for it. Whatever is made of such a tensor is a copy.
    owner: Option<Arc<Owner>>,
}

// SAFETY: the elements are `Send + Sync` and only ever read, and the owner is `Send + Sync`.
unsafe impl Send for DynTensor {}
// SAFETY: as for `Send`.
unsafe impl Sync for DynTensor {}
impl UnwindSafe for DynTensor {}
impl RefUnwindSafe for DynTensor {}

// A copy of the bits is a few wide moves, and so is quicker to move again than one made field by field.
impl Clone for DynTensor {
    #[inline(always)]
    fn clone(&self) -> Self {
        let Self {
            data: _,
            len: _,
            dims,
            dtype: _,
            owner,
        } = self;
        if owner.is_none() {
            return self.copy_of(0, dims.clone());
        }
        std::mem::forget((dims.clone(), owner.clone()));
        // SAFETY: only `dims` and `owner` own anything, each through an `Arc`, and the counts of those
        // were just raised for the copy.
        unsafe { std::ptr::read(self) }
    }
}

impl DynTensor {
    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    #[inline]
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the tensor has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in row-major order.
    ///
    /// # Errors
    ///
    /// If `T` is not the element type.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.elements()
            .ok_or_else(|| wrong_dtype(T::DTYPE, self.dtype))
    }

    /// The elements' bytes in this machine's byte order, or `None` for strings.
    #[inline]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        let len = self.len * self.dtype.size_in_bytes()?;
        // SAFETY: by the invariant; no element type other than `String` has padding or pointers.
        Some(unsafe { std::slice::from_raw_parts(self.data.as_ptr(), len) })
    }

    #[inline]
    pub(crate) fn elements<T: Element>(&self) -> Option<&[T]> {
        // SAFETY: by the invariant; `Element` is sealed, and each dtype belongs to one type.
        (T::DTYPE == self.dtype)
            .then(|| unsafe { std::slice::from_raw_parts(self.data.cast().as_ptr(), self.len) })
    }

    #[inline]
    pub(crate) fn dim_vec(&self) -> &DimVec {
        &self.dims
    }

    #[inline]
    pub(super) fn owner(&self) -> Option<&Arc<Owner>> {
        self.owner.as_ref()
    }

    /// Whether no other tensor shares the elements, so that they may change.
    #[inline]
    pub(super) fn take_for_writing(&mut self) -> bool {
        let owner = self.owner.as_mut().and_then(Arc::get_mut);
        owner.map(Owner::forget_scans).is_some()
    }

    /// The elements' bytes to change, or to hand to another library without a copy.
    ///
    /// It is `None` if another tensor shares the memory, or [an owner](Self::from_owner) other than a `Vec` holds
    /// it. It is also `None` for bools and strings, which not all bytes spell.
    ///
    /// ```
    /// use extype::{DynTensor, Tensor};
    ///
    /// let mut tensor = DynTensor::from(Tensor::from([1u8, 2]));
    /// let other = tensor.clone();
    /// assert!(tensor.as_bytes_mut().is_none());
    /// drop(other);
    /// assert_eq!(tensor.as_bytes_mut(), Some(&mut [1, 2][..]));
    /// ```
    #[doc(alias = "is_shared")]
    pub fn as_bytes_mut(&mut self) -> Option<&mut [u8]> {
        let len = self.as_bytes().filter(|_| self.dtype != DType::Bool)?.len();
        let owner = &self.owner.as_ref()?.elements;
        // A cast of bools to `u8` keeps their `Vec`.
        let is_ours = owner.is::<Memory>()
            || owner.is::<Vec<bool>>()
            || with_element!(self.dtype, T => owner.is::<Vec<T>>());
        // SAFETY: the memory is writable and this tensor's alone, and any bytes are valid for its dtype.
        (is_ours && self.take_for_writing())
            .then(|| unsafe { std::slice::from_raw_parts_mut(self.data.as_ptr(), len) })
    }

    /// Shares bytes that something else owns, as elements in this machine's byte order. The owner is dropped with
    /// the last tensor that uses it. Bytes that are not aligned for the dtype are copied.
    ///
    /// # Errors
    ///
    /// As for [`from_bytes`](Self::from_bytes).
    pub fn from_owner(
        dtype: DType,
        dims: impl AsRef<[usize]>,
        owner: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::flat(owner).reinterpret(dtype, dims.as_ref())
    }

    /// Some of the elements' bytes, to overwrite.
    ///
    /// # Safety
    ///
    /// The tensor's memory comes from [`written`](Self::written), no other tensor covers these bytes, and the
    /// caller leaves valid elements there.
    #[inline]
    pub(super) unsafe fn bytes_mut(&mut self, start: usize, len: usize) -> &mut [u8] {
        let total = self.len * self.dtype.stride();
        assert!(
            start <= total && len <= total - start,
            "a write lies inside its tensor"
        );
        // SAFETY: the range is in the allocation, and by the caller's word it is writable and ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.data.as_ptr().add(start), len) }
    }

    /// Some strings, to overwrite.
    ///
    /// # Safety
    ///
    /// The tensor comes from [`writable_strings`](Self::writable_strings), and no other covers these strings.
    pub(super) unsafe fn strings_mut(&mut self, start: usize, len: usize) -> &mut [String] {
        assert!(
            start <= self.len && len <= self.len - start,
            "a write lies inside its tensor"
        );
        // SAFETY: the range is in the allocation, and by the caller's word it is writable and ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.data.cast().add(start).as_ptr(), len) }
    }

    pub(super) fn writable_strings(dims: DimVec) -> Result<Self> {
        let count = element_count(&dims)?;
        let mut strings = super::reserve(count)?;
        strings.resize(count, String::new());
        let data = NonNull::new(strings.as_mut_ptr()).map_or(NonNull::dangling(), NonNull::cast);
        // SAFETY: there are as many strings as `dims` need, and moving a `Vec` does not move them.
        Ok(unsafe { Self::from_raw(data, dims, DType::String, Some(Owner::new(strings))) })
    }

    /// All of the owner's elements, as one axis.
    pub(crate) fn flat<T: Element>(mut owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        // A pointer from a shared slice could never be written through.
        let vec = (&mut owner as &mut dyn Any).downcast_mut::<Vec<T>>();
        let writable = vec.and_then(|vec| NonNull::new(vec.as_mut_ptr()));
        let owner = Owner::new(owner);
        // The owner is borrowed in place and never lent out mutably, so the slice lives as long as it.
        let elements: &[T] = owner.elements.as_ref();
        let data = writable.map_or(NonNull::from(elements).cast(), NonNull::cast);
        let len = elements.len();
        Self {
            data,
            len,
            dims: DimVec::new(&[len]),
            dtype: T::DTYPE,
            owner: Some(owner),
        }
    }

    /// # Safety
    ///
    /// The arguments must meet the invariant of the type.
    #[inline]
    unsafe fn from_raw(
        data: NonNull<u8>,
        dims: DimVec,
        dtype: DType,
        owner: Option<Arc<Owner>>,
    ) -> Self {
        Self {
            data,
            len: dims.iter().product(),
            dims,
            dtype,
            owner,
        }
    }

    /// # Safety
    ///
    /// Every byte has been written, and they are the valid, aligned elements of such a tensor.
    #[inline]
    pub(super) unsafe fn from_memory(mut memory: Memory, dtype: DType, dims: DimVec) -> Self {
        let data = NonNull::from(memory.bytes()).cast();
        // SAFETY: by the caller's word; moving a `Memory` does not move its bytes.
        unsafe { Self::from_raw(data, dims, dtype, Some(Owner::new(memory))) }
    }

    /// # Safety
    ///
    /// `dims` hold as many elements, and the tensor is dropped before they change or are freed.
    #[inline]
    pub(super) unsafe fn borrowing<T: Element>(elements: &[T], dims: DimVec) -> Self {
        // SAFETY: by the caller's word.
        unsafe { Self::from_raw(NonNull::from(elements).cast(), dims, T::DTYPE, None) }
    }

    /// [`window`](Self::window) of borrowed elements.
    #[inline(never)]
    fn copy_of(&self, start: usize, dims: DimVec) -> Self {
        let len = dims.iter().product();
        let flat = with_element!(self.dtype, T => {
            Self::flat(self.elements::<T>().unwrap_or_default()[start..][..len].to_vec())
        });
        Self { dims, ..flat }
    }

    /// # Safety
    ///
    /// The tensor's bytes are aligned for `dtype`, valid for it, and as many as `dims` need.
    pub(super) unsafe fn into_dtype(self, dtype: DType, dims: DimVec) -> Self {
        // SAFETY: by the caller's word.
        unsafe { Self::from_raw(self.data, dims, dtype, self.owner) }
    }

    /// The same elements under other dims.
    pub(crate) fn with_dims(self, dims: &[usize]) -> Result<Self> {
        check_count(dims, self.len)?;
        Ok(Self {
            dims: DimVec::new(dims),
            ..self
        })
    }

    /// The elements from `start` on that `dims` cover, without a copy. Callers keep them in range.
    #[inline(always)]
    pub(crate) fn window(&self, start: usize, dims: DimVec) -> Self {
        let len = dims
            .iter()
            .fold(1usize, |len, &size| len.saturating_mul(size));
        assert!(
            start <= self.len && len <= self.len - start,
            "a window lies inside its tensor"
        );
        if self.owner.is_none() {
            return self.copy_of(start, dims);
        }
        // SAFETY: `start` is at most the number of elements, so the offset stays in the allocation.
        let data = unsafe { self.data.add(start * self.dtype.stride()) };
        Self {
            data,
            len,
            dims,
            dtype: self.dtype,
            owner: self.owner.clone(),
        }
    }

    /// One row of axis 0, if there is such a row and the rank is within the limit.
    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> Option<Self> {
        let (&rows, inner) = self.dims.split_first()?;
        if index >= rows || inner.len() >= MAX_RANK {
            return None;
        }
        // The count is raised first: an atomic operation waits for the writes before it.
        let (owner, len) = (self.owner.clone(), inner.iter().product::<usize>());
        if owner.is_none() {
            return Some(self.copy_of(index * len, self.dims.without_first()));
        }
        // SAFETY: the tensor has `rows * len` elements, and `index` is below `rows`.
        let data = unsafe { self.data.add(index * len * self.dtype.stride()) };
        Some(Self {
            data,
            len,
            dims: self.dims.without_first(),
            dtype: self.dtype,
            owner,
        })
    }

    /// This tensor's bytes as elements of `dtype`: shared where they are aligned, else copied.
    pub(crate) fn reinterpret(&self, dtype: DType, dims: &[usize]) -> Result<Self> {
        let Some(bytes) = self.as_bytes() else {
            bail!(DType, "expected numbers, found strings")
        };
        if self.owner.is_none() || !self.data.addr().get().is_multiple_of(alignment(dtype)) {
            return Self::from_bytes(dtype, dims, bytes);
        }
        check_bytes(dtype, dims, bytes)?;
        // SAFETY: the bytes are aligned, as many as `dims` need, and valid for `dtype`.
        Ok(unsafe { self.clone().into_dtype(dtype, DimVec::new(dims)) })
    }

    /// The tensor's own memory as a `Vec`, if nothing else shares it and the tensor covers it.
    #[inline]
    pub(super) fn try_into_vec<T: Element>(mut self) -> Result<Vec<T>, Self> {
        let elements = NonNull::slice_from_raw_parts(self.data.cast::<T>(), self.len);
        let is_of_type = T::DTYPE == self.dtype;
        // Another owner may hold the elements inline, and a `&mut` to it would invalidate `data`.
        let is_known = |owner: &&mut Arc<Owner>| {
            owner.elements.is::<Vec<T>>() || owner.elements.is::<Memory>()
        };
        let owner = self
            .owner
            .as_mut()
            .filter(|owner| is_of_type && is_known(owner));
        let taken = owner.and_then(Arc::get_mut).and_then(|owner| {
            if let Some(vec) = owner.elements.downcast_mut::<Vec<T>>() {
                return (vec.len() == elements.len()).then(|| std::mem::take(vec));
            }
            let memory = owner.elements.downcast_mut::<Memory>()?;
            let is_covered = memory.len == elements.len() * size_of::<T>();
            // SAFETY: by the invariant, and the tensor is dropped if its elements are taken.
            is_covered.then(|| unsafe { memory.take_vec(elements) })?
        });
        taken.ok_or(self)
    }
}

/// Checks that `bytes` are exactly the elements of a tensor, each of them valid.
pub(super) fn check_bytes(dtype: DType, dims: &[usize], bytes: &[u8]) -> Result<()> {
    let Some(size) = dtype.size_in_bytes() else {
        bail!(DType, "expected a dtype of fixed size, found string")
    };
    let expected = element_count(dims)? as u128 * size as u128;
    if expected != bytes.len() as u128 {
        bail!(
            Shape,
            "expected {expected} bytes for {dtype}{}, found {}",
            show_dims(dims),
            bytes.len()
        );
    }
    if dtype == DType::Bool && bytes.iter().fold(0, |all, byte| all | byte) > 1 {
        let index = bytes.iter().position(|&byte| byte > 1).unwrap_or(0);
        bail!(
            Invalid,
            "expected 0 or 1 for the bool at element {index}, found {}",
            bytes[index]
        );
    }
    Ok(())
}

#[cold]
pub(crate) fn wrong_dtype(expected: DType, found: DType) -> Error {
    Error::mismatch(ErrorKind::DType, format_args!("dtype {expected}"), found)
}
