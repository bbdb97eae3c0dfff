//! burn's tensors as leaves. Batching uses burn's own operations, which keep device and gradients.
//!
//! burn panics on bad arguments, and on some tensors without elements. So arguments are checked first, and an
//! empty result is a new tensor.

use std::ops::Range;

use burn_tensor::kind::{Autodiff, Kind};
use burn_tensor::{
    BoolStore, DType as BurnDType, Device, Int, Slice, Tensor as BurnTensor, TensorData,
};

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::list;
use crate::field::{Dims, Leaf};
use crate::tensor::{
    DimVec, DynTensor, Output, axis_size, check_count, check_fill, check_indices, check_room,
    concat_dims, element_count, padded_dims, range_within, show_dims,
};

const SHARED_DTYPES: [(DType, BurnDType, Kind); 13] = [
    (DType::F16, BurnDType::F16, Kind::Float),
    (DType::BF16, BurnDType::BF16, Kind::Float),
    (DType::F32, BurnDType::F32, Kind::Float),
    (DType::F64, BurnDType::F64, Kind::Float),
    (DType::I8, BurnDType::I8, Kind::Int),
    (DType::I16, BurnDType::I16, Kind::Int),
    (DType::I32, BurnDType::I32, Kind::Int),
    (DType::I64, BurnDType::I64, Kind::Int),
    (DType::U8, BurnDType::U8, Kind::Int),
    (DType::U16, BurnDType::U16, Kind::Int),
    (DType::U32, BurnDType::U32, Kind::Int),
    (DType::U64, BurnDType::U64, Kind::Int),
    (DType::Bool, BurnDType::Bool(BoolStore::Native), Kind::Bool),
];

crate::impl_leaf!([const D: usize, K: Autodiff + 'static] BurnTensor<D, K>);

impl<const D: usize, K: Autodiff + 'static> Leaf for BurnTensor<D, K> {
    const DTYPE: Option<DType> = if matches!(K::KIND, Kind::Bool) {
        Some(DType::Bool)
    } else {
        None
    };
    const RANK: Option<usize> = Some(D);

    fn dtype(&self) -> DType {
        // burn keeps quantized tensors as bytes.
        dtype_of(self).unwrap_or(DType::U8)
    }

    fn __check_dtype(&self) -> Result<()> {
        dtype_of(self).map(drop)
    }

    #[inline]
    fn dims(&self) -> Dims<'_> {
        self.dims().into()
    }

    fn to_dyn(&self) -> Result<DynTensor> {
        let (dtype, dims) = (dtype_of(self)?, self.dims());
        if count_with_room(dtype, &dims)? == 0 {
            return DynTensor::zeros(dtype, dims);
        }
        let data = self.try_to_data().map_err(failed)?;
        let data = data.try_cast(burn_dtype(dtype, K::KIND)?).map_err(failed)?;
        DynTensor::from_bytes(dtype, dims, data.as_bytes())
    }

    /// The result is on burn's default device, with the dtype that the tensor has.
    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        on_device(&tensor, &Device::default())
    }

    fn has_gradient(leaf: &Self) -> bool {
        // Whether it is tracked is known only with a feature of burn's that would slow every build.
        K::KIND == Kind::Float && leaf.is_autodiff()
    }

    fn is_on_default_device(leaf: &Self) -> bool {
        let default = Device::default();
        // Devices that differ only in autodiff are equal.
        leaf.device() == default && leaf.is_autodiff() == default.is_autodiff()
    }

    fn concat(items: &[&Self], axis: usize) -> Result<Self> {
        let parts = items
            .iter()
            .map(|item| Ok((dtype_of(item)?, item.dims().to_vec())));
        let dims = concat_dims(parts.collect::<Result<Vec<_>>>()?.into_iter(), axis)?;
        let device = items[0].device().without_autodiff();
        if let Some(index) = items
            .iter()
            .position(|item| item.device().without_autodiff() != device)
        {
            bail!(
                Backend,
                "item {index} is on {:?}, but item 0 is on {device:?}",
                items[index].device()
            );
        }
        made(items[0], &dims, || {
            Self::cat(items.iter().map(|&item| item.clone()).collect(), axis)
        })
    }

    fn slice_axis(leaf: &Self, axis: usize, range: Range<usize>) -> Result<Self> {
        let range = range_within(range, axis_size(&leaf.dims(), axis)?)?;
        let dims = DimVec::replace(&leaf.dims(), axis, range.len());
        made(leaf, &dims, || {
            leaf.clone().narrow(axis, range.start, range.len())
        })
    }

    fn gather(leaf: &Self, indices: &[usize]) -> Result<Self> {
        Self::gather_axis(leaf, 0, indices)
    }

    fn gather_axis(leaf: &Self, axis: usize, indices: &[usize]) -> Result<Self> {
        check_indices(indices, axis_size(&leaf.dims(), axis)?)?;
        made(
            leaf,
            &DimVec::replace(&leaf.dims(), axis, indices.len()),
            || {
                let positions: Vec<i64> = indices.iter().map(|&index| index as i64).collect();
                let positions = TensorData::new(positions, [indices.len()]);
                let positions = BurnTensor::<1, Int>::from_data(positions, &leaf.device());
                leaf.clone().select(axis, positions)
            },
        )
    }

    fn pad(leaf: &Self, widths: &[(usize, usize)], fill: &DynTensor) -> Result<Self> {
        check_fill(fill, dtype_of(leaf)?)?;
        let dims = padded_dims(&leaf.dims(), widths)?;
        let mut filled = Output::new(fill.dtype(), dims.clone())?;
        filled.fill(fill, element_count(&dims)?);
        let filled: Self = on_device(&filled.finish()?, &leaf.device())?;
        let places = widths
            .iter()
            .zip(leaf.dims())
            .map(|(&(before, _), size)| Slice::from(before..before + size));
        Ok(filled.slice_assign(places.collect::<Vec<_>>().as_slice(), leaf.clone()))
    }

    fn reshape(leaf: &Self, dims: &[usize]) -> Result<Self> {
        check_count(dims, element_count(&leaf.dims())?)?;
        let sizes = with_rank::<D>(dims)?;
        made(leaf, dims, || leaf.clone().reshape(sizes))
    }

    fn swap_axes(leaf: &Self, first: usize, second: usize) -> Result<Self> {
        axis_size(&leaf.dims(), first.max(second))?;
        made(leaf, &DimVec::swap(&leaf.dims(), first, second), || {
            leaf.clone().swap_dims(first, second)
        })
    }

    fn new_buffer(like: &Self, dims: &[usize]) -> Result<Option<Self>> {
        count_with_room(dtype_of(like)?, dims)?;
        Ok(Some(Self::zeros(
            with_rank::<D>(dims)?,
            (&like.device().without_autodiff(), like.dtype()),
        )))
    }

    /// burn writes in place only if nothing shares the buffer, and else copies it.
    fn write_buffer(buffer: &mut Self, axis: usize, start: usize, part: &Self) -> Result<()> {
        let size = axis_size(&part.dims(), axis)?;
        let range = range_within(start..start.saturating_add(size), buffer.dims()[axis])?;
        concat_dims(
            [
                (dtype_of(buffer)?, &buffer.dims()[..]),
                (dtype_of(part)?, &part.dims()[..]),
            ]
            .into_iter(),
            axis,
        )?;
        let mut places = buffer.dims().map(|size| Slice::from(0..size));
        places[axis] = range.into();
        let part = part.clone().without_autodiff().to_device(&buffer.device());
        buffer.inplace(|buffer| buffer.slice_assign(&places[..], part));
        Ok(())
    }
}

fn dtype_of<const D: usize, K: Autodiff>(tensor: &BurnTensor<D, K>) -> Result<DType> {
    let found = match tensor.dtype() {
        // A backend may give a bool tensor the dtype of its storage.
        _ if K::KIND == Kind::Bool => return Ok(DType::Bool),
        BurnDType::Flex32 => return Ok(DType::F32),
        found => found,
    };
    match SHARED_DTYPES.iter().find(|(_, theirs, _)| *theirs == found) {
        Some(&(dtype, ..)) => Ok(dtype),
        None => bail!(
            DType,
            "expected a dtype that extype has, found a quantized tensor of burn's"
        ),
    }
}

fn burn_dtype(dtype: DType, kind: Kind) -> Result<BurnDType> {
    let of_kind = SHARED_DTYPES.iter().filter(|(.., own)| *own == kind);
    match of_kind.clone().find(|(ours, ..)| *ours == dtype) {
        Some(&(_, theirs, _)) => Ok(theirs),
        None => {
            let known = list(of_kind.map(|(dtype, ..)| dtype)).to_string();
            bail!(
                DType,
                "expected a dtype of burn's kind `{kind:?}` ({known}), found {dtype}"
            )
        }
    }
}

fn with_rank<const D: usize>(dims: &[usize]) -> Result<[usize; D]> {
    match dims.try_into() {
        Ok(_) if D == 0 => bail!(
            Shape,
            "expected at least one axis, as burn has no tensors of rank 0"
        ),
        Ok(sizes) => Ok(sizes),
        Err(_) => {
            bail!(
                Shape,
                "expected rank {D}, the rank of the field's type, found shape {}",
                show_dims(dims)
            )
        }
    }
}

fn on_device<const D: usize, K: Autodiff>(
    tensor: &DynTensor,
    device: &Device,
) -> Result<BurnTensor<D, K>> {
    let dims = with_rank::<D>(tensor.dims())?;
    let dtype = burn_dtype(tensor.dtype(), K::KIND)?;
    if K::KIND != Kind::Bool && !device.supports_dtype(dtype) {
        bail!(
            DType,
            "expected a dtype that {device:?} supports, found {}",
            tensor.dtype()
        );
    }
    let bytes = tensor.as_bytes().unwrap_or_default().to_vec();
    let data = TensorData::try_from_bytes_vec(bytes, dims, dtype).map_err(failed)?;
    Ok(BurnTensor::from_data(data, (device, dtype)))
}

/// The tensor of `dims` that `make` gives; it is not called for one without elements.
fn made<const D: usize, K: Autodiff>(
    like: &BurnTensor<D, K>,
    dims: &[usize],
    make: impl FnOnce() -> BurnTensor<D, K>,
) -> Result<BurnTensor<D, K>> {
    if count_with_room(dtype_of(like)?, dims)? > 0 {
        return Ok(make());
    }
    Ok(BurnTensor::zeros(
        with_rank::<D>(dims)?,
        (&like.device(), like.dtype()),
    ))
}

/// The number of elements. burn aborts where the host has no memory, so a large size is tried first.
fn count_with_room(dtype: DType, dims: &[usize]) -> Result<usize> {
    let count = element_count(dims)?;
    check_room(count, dtype.stride()).map(|()| count)
}

#[cold]
fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Backend, format_args!("burn: {error}"))
}
