//! Tensors into ONNX Runtime and out of it, sharing their memory.
//!
//! This calls the C API, because ort's wrappers take no 8-bit floats and no string with a zero byte, and
//! panic on an optional output without a value.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use ort::AsPointer;
use ort::memory::{Allocator, MemoryInfo};
use ort::session::{RunOptions, Session, SharedSessionInner};
use ort::sys::{ONNXTensorElementDataType, OrtValue};
use smallvec::SmallVec;

use super::container::unpack;
use super::ffi::{OrtObject, dtype_of, element_of, fetch};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::tensor::{DynTensor, element_count, reserve};

/// What a run gave.
#[derive(Default)]
pub(super) struct RunResults {
    /// One for each tensor that was asked for. An optional output without a value is `None`.
    pub(super) tensors: Vec<Option<DynTensor>>,
    /// The tensors in the sequences and maps that were asked for, by dotted name.
    pub(super) items: Vec<(String, DynTensor)>,
}

/// Runs the model. The first `tensor_count` outputs are tensors, and the rest containers.
pub(super) fn run(
    session: &mut Session,
    options: Option<&RunOptions>,
    inputs: &[(&CStr, DynTensor)],
    outputs: &[CString],
    tensor_count: usize,
) -> Result<RunResults> {
    let (api, host) = (ort::api(), MemoryInfo::default());
    let lent = inputs
        .iter()
        .map(|(_, tensor)| LentTensor::new(tensor, &host))
        .collect::<Result<Vec<_>>>()?;
    let values: Vec<_> = lent
        .iter()
        .map(|lent| lent.value.as_ptr().cast_const())
        .collect();
    let input_names: Vec<_> = inputs.iter().map(|(name, _)| name.as_ptr()).collect();
    let output_names: Vec<_> = outputs.iter().map(|name| name.as_ptr()).collect();
    // SAFETY: each array has the length that is passed with it, and all that they point to outlives the
    // call. The session is borrowed exclusively. Each result is a new value, and is wrapped before
    // anything else can fail.
    let results: Vec<_> = unsafe {
        let results = fetch(vec![ptr::null_mut(); outputs.len()], |results| {
            (api.Run)(
                session.ptr_mut(),
                options.map_or(ptr::null(), AsPointer::ptr),
                input_names.as_ptr(),
                values.as_ptr(),
                values.len(),
                output_names.as_ptr(),
                output_names.len(),
                results.as_mut_ptr(),
            )
        })?;
        results
            .into_iter()
            .map(|result| OrtObject::new(result, api.ReleaseValue))
            .collect()
    };
    let lenders = Lenders::new(inputs.iter().map(|(_, tensor)| tensor));
    let take = |value| take(value, session.inner(), &lenders);
    let mut taken = RunResults::default();
    for (position, (result, name)) in results.into_iter().zip(outputs).enumerate() {
        let name = name.to_string_lossy();
        let result = result?;
        let outcome = if position < tensor_count {
            let tensor = result.is_present()?.then(|| take(result)).transpose();
            tensor.map(|tensor| taken.tensors.push(tensor))
        } else {
            unpack(&name, result, &take, &mut taken.items)
        };
        outcome.map_err(|error| error.context(super::sizes::place("output", &name)))?;
    }
    Ok(taken)
}

/// A value that points into a tensor. Only strings are copied.
struct LentTensor<'a> {
    value: OrtObject<OrtValue>,
    tensor: PhantomData<&'a DynTensor>,
}

impl<'a> LentTensor<'a> {
    fn new(tensor: &'a DynTensor, host: &MemoryInfo<'_>) -> Result<Self> {
        let (api, element) = (ort::api(), element_of(tensor.dtype()).into());
        // No size of a tensor is above `isize::MAX`.
        let dims: SmallVec<[i64; 4]> = tensor.dims().iter().map(|&size| size as i64).collect();
        let value = match tensor.as_bytes() {
            // SAFETY: the bytes are the aligned elements of these dims, and outlive the value. ONNX
            // Runtime does not write to an input.
            Some(bytes) => unsafe {
                let (data, len) = (bytes.as_ptr().cast_mut().cast(), bytes.len());
                OrtObject::create(api.ReleaseValue, |out| {
                    (api.CreateTensorWithDataAsOrtValue)(
                        host.ptr(),
                        data,
                        len,
                        dims.as_ptr(),
                        dims.len(),
                        element,
                        out,
                    )
                })?
            },
            // SAFETY: the default allocator lives as long as the process. The value has one string for
            // each of ours, and each buffer is as long as was asked.
            None => unsafe {
                let mut allocator = Allocator::default();
                let value = OrtObject::create(api.ReleaseValue, |out| {
                    (api.CreateTensorAsOrtValue)(
                        allocator.ptr_mut(),
                        dims.as_ptr(),
                        dims.len(),
                        element,
                        out,
                    )
                })?;
                for (index, text) in tensor.as_slice::<String>()?.iter().enumerate() {
                    let buffer = fetch(ptr::null_mut(), |out| {
                        (api.GetResizedStringTensorElementBuffer)(
                            value.as_ptr(),
                            index,
                            text.len(),
                            out,
                        )
                    })?;
                    ptr::copy_nonoverlapping(text.as_ptr(), buffer.cast(), text.len());
                }
                value
            },
        };
        Ok(Self {
            value,
            tensor: PhantomData,
        })
    }
}

/// The inputs of a run, by address. A model that passes one through returns that very memory.
struct Lenders<'a>(Vec<(usize, usize, &'a DynTensor)>);

impl<'a> Lenders<'a> {
    fn new(inputs: impl Iterator<Item = &'a DynTensor>) -> Self {
        let spans = inputs.filter_map(|tensor| {
            let span = tensor.as_bytes()?.as_ptr_range();
            Some((span.start.addr(), span.end.addr(), tensor))
        });
        let mut spans: Vec<_> = spans.collect();
        spans.sort_unstable_by_key(|&(start, ..)| start);
        // Inputs may overlap, so each entry becomes the one that reaches furthest among those so far.
        for at in 1..spans.len() {
            if spans[at - 1].1 > spans[at].1 {
                spans[at] = (spans[at].0, spans[at - 1].1, spans[at - 1].2);
            }
        }
        Self(spans)
    }

    fn of(&self, address: usize) -> Option<&'a DynTensor> {
        let &(_, end, tensor) =
            self.0[..self.0.partition_point(|&(start, ..)| start <= address)].last()?;
        (address < end).then_some(tensor)
    }
}

/// An output's bytes, with all that keeps them alive. The value is declared first, so it goes first.
struct OutputMemory {
    _value: OrtObject<OrtValue>,
    _lender: Option<DynTensor>,
    /// It keeps the allocators and the environment.
    _session: Arc<SharedSessionInner>,
    bytes: NonNull<[u8]>,
}

// SAFETY: the bytes are only read, and any thread may release a value.
unsafe impl Send for OutputMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for OutputMemory {}

impl AsRef<[u8]> for OutputMemory {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the bytes belong to the value or to the lender, and no later run writes to them.
        unsafe { self.bytes.as_ref() }
    }
}

fn take(
    value: OrtObject<OrtValue>,
    session: Arc<SharedSessionInner>,
    lenders: &Lenders<'_>,
) -> Result<DynTensor> {
    let api = ort::api();
    let (dtype, dims) = describe(&value)?;
    let count = element_count(&dims)?;
    let Some(size) = dtype.size_in_bytes() else {
        return DynTensor::flat(strings(&value, count)?).with_dims(&dims);
    };
    // SAFETY: the value is a tensor.
    let data = unsafe {
        fetch(ptr::null_mut(), |out| {
            (api.GetTensorMutableData)(value.as_ptr(), out)
        })
    }?;
    let Some(data) = NonNull::new(data.cast::<u8>()).filter(|_| count > 0) else {
        return DynTensor::from_bytes(dtype, dims, &[]);
    };
    // `Run` brings every output that it allocates to the host.
    let bytes = NonNull::slice_from_raw_parts(data, count * size);
    let lender = lenders.of(data.addr().get()).cloned();
    DynTensor::flat(OutputMemory {
        _value: value,
        _lender: lender,
        _session: session,
        bytes,
    })
    .reinterpret(dtype, &dims)
}

fn describe(value: &OrtObject<OrtValue>) -> Result<(DType, SmallVec<[usize; 4]>)> {
    let unset = (
        ONNXTensorElementDataType::ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED,
        ptr::null(),
        0,
    );
    // SAFETY: the call gives `rank` sizes that live as long as the value, or null for a scalar.
    let (element, dims) = unsafe {
        let (element, dims, rank) = fetch(unset, |(element, dims, rank)| {
            (ort::api().GetTensorElementTypeAndShapeDataReference)(
                value.as_ptr(),
                element,
                dims,
                rank,
            )
        })?;
        (
            element.into(),
            if rank == 0 {
                &[]
            } else {
                std::slice::from_raw_parts(dims, rank)
            },
        )
    };
    let Some(dtype) = dtype_of(element) else {
        bail!(
            Unsupported,
            "expected a dtype that extype has, found {element}"
        );
    };
    Ok((
        dtype,
        dims.iter()
            .map(|&size| usize::try_from(size).unwrap_or(usize::MAX))
            .collect(),
    ))
}

fn strings(value: &OrtObject<OrtValue>, count: usize) -> Result<Vec<String>> {
    let (api, mut strings) = (ort::api(), reserve(count)?);
    for index in 0..count {
        // SAFETY: the value has `count` strings, and the buffer has the length that is passed with it.
        let bytes = unsafe {
            let len = fetch(0, |out| {
                (api.GetStringTensorElementLength)(value.as_ptr(), index, out)
            })?;
            let mut bytes = reserve::<u8>(len)?;
            bytes.resize(len, 0);
            fetch(bytes, |bytes| {
                (api.GetStringTensorElement)(value.as_ptr(), len, index, bytes.as_mut_ptr().cast())
            })?
        };
        strings.push(String::from_utf8(bytes).map_err(|error| {
            Error::mismatch(
                ErrorKind::Format,
                format_args!("UTF-8 in element {index}"),
                error,
            )
        })?);
    }
    Ok(strings)
}
