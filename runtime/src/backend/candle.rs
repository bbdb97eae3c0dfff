//! candle's tensor as a leaf. Batching uses candle's own operations, which keep device and gradients.
//!
//! A view without elements may start past the end of its storage, and candle's kernels panic on it.
//! So no such view is made or read here: an empty result is a new tensor.

use std::ops::Range;

use candle_core::{DType as CandleDType, Device, Storage, Tensor as CandleTensor, WithDType};
use half::{bf16, f16};

use crate::base::dtype::{DType, Element};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::list;
use crate::field::{Dims, Leaf, gather_by_slices};
use crate::tensor::{
    DimVec, DynTensor, Lent, Tensor, axis_size, check_count, check_fill, check_index,
    check_indices, check_room, concat_dims, element_count, padded_dims, range_within, reserve,
    stack_dims,
};

const SHARED_DTYPES: [(DType, CandleDType); 10] = [
    (DType::U8, CandleDType::U8),
    (DType::U32, CandleDType::U32),
    (DType::I16, CandleDType::I16),
    (DType::I32, CandleDType::I32),
    (DType::I64, CandleDType::I64),
    (DType::F16, CandleDType::F16),
    (DType::BF16, CandleDType::BF16),
    (DType::F32, CandleDType::F32),
    (DType::F64, CandleDType::F64),
    (DType::F8E4M3, CandleDType::F8E4M3),
];

/// Evaluates `$typed` with `$T` naming an element type that both crates use, if `$dtype` has one.
macro_rules! with_shared_element {
    ($dtype:expr, $T:ident => $typed:expr, _ => $bytes:expr) => {
        with_shared_element!(@arms $dtype, $T, $typed, $bytes,
            U8 u8, U32 u32, I16 i16, I32 i32, I64 i64, F16 f16, BF16 bf16, F32 f32, F64 f64)
    };
    (@arms $dtype:expr, $T:ident, $typed:expr, $bytes:expr, $($variant:ident $ty:ty),*) => {
        match $dtype {
            $(DType::$variant => {
                type $T = $ty;
                $typed
            })*
            _ => $bytes,
        }
    };
}

/// An error of the kind [`ErrorKind::Backend`], so that `?` works on candle's results in a closure.
impl From<candle_core::Error> for Error {
    #[cold]
    fn from(error: candle_core::Error) -> Self {
        let message = match &error {
            candle_core::Error::WithBacktrace { inner, .. } => inner.to_string(),
            other => other.to_string(),
        };
        Self::new(ErrorKind::Backend, format_args!("candle: {message}")).with_source(error)
    }
}

/// So that `?` works on our results in a function that returns candle's.
impl From<Error> for candle_core::Error {
    #[cold]
    fn from(error: Error) -> Self {
        Self::wrap(error)
    }
}

crate::impl_leaf!(CandleTensor);

impl Leaf for CandleTensor {
    const DTYPE: Option<DType> = None;

    #[inline]
    fn dtype(&self) -> DType {
        // candle keeps the formats that have no `DType` as bytes.
        dtype_of(self).unwrap_or(DType::U8)
    }

    #[inline]
    fn __check_dtype(&self) -> Result<()> {
        dtype_of(self).map(drop)
    }

    #[inline]
    fn dims(&self) -> Dims<'_> {
        self.dims().into()
    }

    fn to_dyn(&self) -> Result<DynTensor> {
        fn typed<T: Element + WithDType>(flat: &CandleTensor, dims: &[usize]) -> Result<DynTensor> {
            Tensor::from_vec(flat.to_vec1::<T>()?, dims).map(DynTensor::from)
        }
        let (dtype, dims) = (dtype_of(self)?, self.dims());
        if count_with_room(self, dims)? == 0 {
            return DynTensor::zeros(dtype, dims);
        }
        let flat = self.detach().flatten_all()?;
        with_shared_element!(dtype, T => typed::<T>(&flat, dims), _ => {
            let mut bytes = reserve(flat.elem_count())?;
            flat.write_bytes(&mut bytes)?;
            DynTensor::flat::<u8>(bytes).reinterpret(dtype, dims)
        })
    }

    /// The result is on the CPU.
    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        fn typed<T: Element + WithDType>(
            tensor: DynTensor,
            dims: &[usize],
        ) -> Result<CandleTensor> {
            Ok(CandleTensor::from_vec(
                Tensor::<T>::try_from(tensor)?.into_vec(),
                dims,
                &Device::Cpu,
            )?)
        }
        let Some(&(dtype, theirs)) = SHARED_DTYPES
            .iter()
            .find(|(dtype, _)| *dtype == tensor.dtype())
        else {
            let known = list(SHARED_DTYPES.map(|(dtype, _)| dtype));
            bail!(
                DType,
                "expected a dtype that candle has ({known}), found {}",
                tensor.dtype()
            );
        };
        let dims = tensor.dim_vec().clone();
        with_shared_element!(dtype, T => typed::<T>(tensor, &dims), _ => {
            Ok(Self::from_raw_buffer(tensor.as_bytes().unwrap_or_default(), theirs, &dims, &Device::Cpu)?)
        })
    }

    #[inline]
    fn lend(leaf: &Self) -> Option<Lent<'_>> {
        let dtype = dtype_of(leaf).ok()?;
        let (storage, layout) = leaf.storage_and_layout();
        let (start, end) = layout.contiguous_offsets()?;
        // SAFETY: the guard points to the storage, whose elements are in a `Vec`.
        unsafe {
            Lent::behind(storage, |storage| {
                let Storage::Cpu(storage) = &**storage else {
                    return None;
                };
                with_shared_element!(dtype, T => {
                    Lent::new(storage.as_slice::<T>().ok()?.get(start..end)?, layout.dims()).ok()
                }, _ => None)
            })
        }
    }

    #[inline]
    fn has_gradient(leaf: &Self) -> bool {
        leaf.track_op()
    }

    #[inline]
    fn is_on_default_device(leaf: &Self) -> bool {
        leaf.device().is_cpu()
    }

    fn stack(items: &[&Self]) -> Result<Self> {
        let dims = stack_dims(parts_of(items)?, 0)?;
        copied(items[0], &dims, || Self::stack(items, 0))
    }

    fn concat(items: &[&Self], axis: usize) -> Result<Self> {
        let dims = concat_dims(parts_of(items)?, axis)?;
        copied(items[0], &dims, || {
            Self::cat(
                &items
                    .iter()
                    .copied()
                    .filter(|item| item.dims()[axis] > 0)
                    .collect::<Vec<_>>(),
                axis,
            )
        })
    }

    fn slice_axis(leaf: &Self, axis: usize, range: Range<usize>) -> Result<Self> {
        dtype_of(leaf)?;
        let range = range_within(range, axis_size(leaf.dims(), axis)?)?;
        match DimVec::replace(leaf.dims(), axis, range.len()) {
            dims if dims.contains(&0) => empty(leaf, &dims),
            _ => Ok(leaf.narrow(axis, range.start, range.len())?),
        }
    }

    fn index(leaf: &Self, index: usize) -> Result<Self> {
        check_index(index, axis_size(leaf.dims(), 0)?)?;
        Ok(Leaf::slice_axis(leaf, 0, index..index + 1)?.squeeze(0)?)
    }

    fn gather(leaf: &Self, indices: &[usize]) -> Result<Self> {
        Self::gather_axis(leaf, 0, indices)
    }

    fn gather_axis(leaf: &Self, axis: usize, indices: &[usize]) -> Result<Self> {
        check_indices(indices, axis_size(leaf.dims(), axis)?)?;
        // `index_select` needs all of the tensor contiguous, which for a few positions is the larger copy.
        if !leaf.is_contiguous() && indices.len() < leaf.dims()[axis] / 4 {
            let slice = |range| Leaf::slice_axis(leaf, axis, range);
            return gather_by_slices(indices, slice, |parts| Leaf::concat(parts, axis));
        }
        if !leaf.is_contiguous() {
            count_with_room(leaf, leaf.dims())?;
        }
        copied(
            leaf,
            &DimVec::replace(leaf.dims(), axis, indices.len()),
            || {
                let indices =
                    Self::from_iter(indices.iter().map(|&index| index as i64), leaf.device())?;
                leaf.contiguous()?.index_select(&indices, axis)
            },
        )
    }

    fn reshape(leaf: &Self, dims: &[usize]) -> Result<Self> {
        dtype_of(leaf)?;
        check_count(dims, element_count(leaf.dims())?)?;
        if !leaf.is_contiguous() {
            // Unlike a reshape, dropping an axis of size 1 copies nothing.
            let is_dropped = |&axis: &usize| {
                leaf.dims()[axis] == 1 && *DimVec::remove(leaf.dims(), axis) == *dims
            };
            if let Some(axis) = (0..leaf.rank())
                .find(is_dropped)
                .filter(|_| leaf.elem_count() > 0)
            {
                return Ok(leaf.squeeze(axis)?);
            }
            count_with_room(leaf, dims)?;
        }
        if dims.contains(&0) {
            empty(leaf, dims)
        } else {
            Ok(leaf.reshape(dims)?)
        }
    }

    fn swap_axes(leaf: &Self, first: usize, second: usize) -> Result<Self> {
        axis_size(leaf.dims(), first.max(second))?;
        copied(leaf, &DimVec::swap(leaf.dims(), first, second), || {
            leaf.transpose(first, second)
        })
    }

    fn new_buffer(like: &Self, dims: &[usize]) -> Result<Option<Self>> {
        dtype_of(like)?;
        count_with_room(like, dims)?;
        Ok(Some(Self::zeros(dims, like.dtype(), like.device())?))
    }

    fn write_buffer(buffer: &mut Self, axis: usize, start: usize, part: &Self) -> Result<()> {
        // `slice_set` refuses a part that is on another device, is not contiguous, or is a view of the buffer.
        if part.is_contiguous() && buffer.slice_set(part, axis, start).is_ok() {
            return Ok(());
        }
        let part = part
            .detach()
            .force_contiguous()?
            .to_device(buffer.device())?;
        Ok(buffer.slice_set(&part, axis, start)?)
    }

    fn pad(leaf: &Self, widths: &[(usize, usize)], fill: &DynTensor) -> Result<Self> {
        check_fill(fill, dtype_of(leaf)?)?;
        let dims = padded_dims(leaf.dims(), widths)?;
        let fill = Self::from_dyn(fill.clone())?.to_device(leaf.device())?;
        let filled = |dims: &[usize]| fill.broadcast_as(dims)?.contiguous();
        copied(leaf, &dims, || {
            if leaf.elem_count() == 0 {
                return filled(&dims);
            }
            widths
                .iter()
                .enumerate()
                .try_fold(leaf.clone(), |inner, (axis, &(before, after))| {
                    let side = |size| {
                        (size > 0).then(|| filled(&DimVec::replace(inner.dims(), axis, size)))
                    };
                    let parts = [
                        side(before).transpose()?,
                        Some(inner.clone()),
                        side(after).transpose()?,
                    ];
                    Self::cat(&parts.into_iter().flatten().collect::<Vec<_>>(), axis)
                })
        })
    }
}

#[inline]
fn dtype_of(tensor: &CandleTensor) -> Result<DType> {
    match SHARED_DTYPES
        .iter()
        .find(|(_, theirs)| *theirs == tensor.dtype())
    {
        Some(&(dtype, _)) => Ok(dtype),
        None => bail!(
            DType,
            "expected a dtype that extype has, found candle's {}",
            tensor.dtype().as_str()
        ),
    }
}

fn parts_of<'a>(
    items: &[&'a CandleTensor],
) -> Result<impl ExactSizeIterator<Item = (DType, &'a [usize])>> {
    let parts = items.iter().map(|item| Ok((dtype_of(item)?, item.dims())));
    parts.collect::<Result<Vec<_>>>().map(Vec::into_iter)
}

fn empty(like: &CandleTensor, dims: &[usize]) -> Result<CandleTensor> {
    Ok(CandleTensor::zeros(dims, like.dtype(), like.device())?)
}

/// The contiguous tensor of `dims` that `make` gives; it is not called for one without elements.
fn copied(
    like: &CandleTensor,
    dims: &[usize],
    make: impl FnOnce() -> candle_core::Result<CandleTensor>,
) -> Result<CandleTensor> {
    dtype_of(like)?;
    if count_with_room(like, dims)? == 0 {
        empty(like, dims)
    } else {
        Ok(make()?.contiguous()?)
    }
}

/// The number of elements. candle aborts where the host has no memory, so a large size is tried first.
fn count_with_room(like: &CandleTensor, dims: &[usize]) -> Result<usize> {
    let count = element_count(dims)?;
    if like.device().is_cpu() {
        check_room(count, like.dtype().size_in_bytes())?;
    }
    Ok(count)
}
