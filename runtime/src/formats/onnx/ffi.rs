//! What every call of ONNX Runtime's C API needs: statuses, ownership and dtypes.

use std::ptr::{self, NonNull};

use ort::sys::{OrtStatusPtr, OrtValue};
use ort::value::TensorElementType;

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result};

const DTYPES: [(DType, TensorElementType); 18] = [
    (DType::F32, TensorElementType::Float32),
    (DType::I64, TensorElementType::Int64),
    (DType::Bool, TensorElementType::Bool),
    (DType::I8, TensorElementType::Int8),
    (DType::I16, TensorElementType::Int16),
    (DType::I32, TensorElementType::Int32),
    (DType::U8, TensorElementType::Uint8),
    (DType::U16, TensorElementType::Uint16),
    (DType::U32, TensorElementType::Uint32),
    (DType::U64, TensorElementType::Uint64),
    (DType::F16, TensorElementType::Float16),
    (DType::BF16, TensorElementType::Bfloat16),
    (DType::F64, TensorElementType::Float64),
    (DType::C64, TensorElementType::Complex64),
    (DType::C128, TensorElementType::Complex128),
    (DType::F8E4M3, TensorElementType::Float8E4M3FN),
    (DType::F8E5M2, TensorElementType::Float8E5M2),
    (DType::String, TensorElementType::String),
];

pub(super) fn dtype_of(element: TensorElementType) -> Option<DType> {
    DTYPES
        .iter()
        .find(|(_, theirs)| *theirs == element)
        .map(|&(dtype, _)| dtype)
}

/// ONNX Runtime refuses `Undefined`, should a dtype ever lack its entry.
pub(super) fn element_of(dtype: DType) -> TensorElementType {
    DTYPES
        .iter()
        .find(|(ours, _)| *ours == dtype)
        .map_or(TensorElementType::Undefined, |&(_, theirs)| theirs)
}

/// An error of the kind [`ErrorKind::Backend`], so that `?` works on ort's results in a closure.
impl From<ort::Error> for Error {
    #[cold]
    fn from(error: ort::Error) -> Self {
        let message = format!("ONNX Runtime: {}", error.message().trim_end());
        Self::new(ErrorKind::Backend, message).with_source(error)
    }
}

/// Makes a call that writes its result through a pointer, and returns that result.
///
/// # Safety
///
/// `call` must return the status of one call of the C API.
pub(super) unsafe fn fetch<T>(mut out: T, call: impl FnOnce(&mut T) -> OrtStatusPtr) -> Result<T> {
    let status = call(&mut out);
    // SAFETY: the status is fresh, so nothing else releases it.
    unsafe { ort::Error::result_from_status(status) }?;
    Ok(out)
}

/// An object of the C API that is ours to release.
pub(super) struct OrtObject<T> {
    pointer: NonNull<T>,
    release: unsafe extern "system" fn(*mut T),
}

impl<T> OrtObject<T> {
    /// # Safety
    ///
    /// `pointer` must be null, or an object that `release` frees and nothing else does.
    pub(super) unsafe fn new(
        pointer: *mut T,
        release: unsafe extern "system" fn(*mut T),
    ) -> Result<Self> {
        match NonNull::new(pointer) {
            Some(pointer) => Ok(Self { pointer, release }),
            None => Err(Error::mismatch(
                ErrorKind::Backend,
                "an object from ONNX Runtime",
                "null",
            )),
        }
    }

    /// # Safety
    ///
    /// As for [`fetch`], with a call whose result suits [`new`](Self::new).
    pub(super) unsafe fn create(
        release: unsafe extern "system" fn(*mut T),
        call: impl FnOnce(&mut *mut T) -> OrtStatusPtr,
    ) -> Result<Self> {
        // SAFETY: the caller promises what both need.
        unsafe { Self::new(fetch(ptr::null_mut(), call)?, release) }
    }

    pub(super) fn as_ptr(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl OrtObject<OrtValue> {
    /// False for an optional value that is empty.
    pub(super) fn is_present(&self) -> Result<bool> {
        // SAFETY: the value is alive.
        Ok(unsafe { fetch(0, |out| (ort::api().HasValue)(self.as_ptr(), out)) }? != 0)
    }
}

impl<T> Drop for OrtObject<T> {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`.
        unsafe { (self.release)(self.as_ptr()) }
    }
}
