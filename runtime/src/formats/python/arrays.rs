//! Dense tensors. NumPy stands between us and every other library, and does all reading of strides and DLPack.

use std::ptr;

use extype::reflect::write_tensor;
use extype::{DType, DynTensor, Error, ErrorKind, Result, Tensor};
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API, npy_intp};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDescr, PyUntypedArray};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use smallvec::SmallVec;

use super::super::refusals::mismatch;
use super::statics::wrong_type;

/// Whose arrays a value has in Python.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ArrayLibrary {
    #[default]
    NumPy,
    Torch,
}

/// Copies an array. With `is_text`, strings and lists of them count as arrays.
pub fn read(object: &Bound<'_, PyAny>, is_text: bool) -> Result<DynTensor> {
    let (array, real_dtype) = as_numpy(object, is_text)?;
    let dtype = real_dtype.map_or_else(|| dtype_of(&array.dtype()), Ok)?;
    if dtype == DType::String {
        return read_strings(&array);
    }
    let py = object.py();
    // Another thread may reshape the array while NumPy copies it.
    let dims = SmallVec::<[usize; 4]>::from_slice(array.shape());
    let descriptor = descriptor(py, real_dtype.and_then(stand_in).unwrap_or(dtype))?;
    write_tensor(dtype, &dims, |bytes| {
        // SAFETY: the bytes are as many as the dims need, and the view is dropped in this closure. NumPy's copy runs
        // no Python code that could keep it.
        let copied = unsafe {
            let target = view(&descriptor, &dims, bytes.as_mut_ptr())?;
            PY_ARRAY_API.PyArray_CopyInto(py, target.as_ptr().cast(), array.as_array_ptr())
        };
        Ok(check_status(py, copied)?)
    })
}

/// The object as a NumPy array that shares its memory, and its dtype if the array has a stand-in for that.
fn as_numpy<'py>(
    object: &Bound<'py, PyAny>,
    is_text: bool,
) -> Result<(Bound<'py, PyUntypedArray>, Option<DType>)> {
    if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
        return Ok((array.clone(), None));
    }
    let py = object.py();
    let (array, real_dtype) = if is_instance(object, "torch", "Tensor")? {
        from_torch(object)?
    } else if is_instance(object, "numpy.ma", "MaskedArray")? {
        let advice = "an array without a mask, such as its `.filled(0)`";
        return Err(wrong_type(advice, object));
    } else if object.hasattr(intern!(py, "__dlpack_device__"))? {
        (from_dlpack(object)?, None)
    } else if is_instance(object, "numpy", "generic")? {
        (call_numpy("asarray", object)?, None)
    } else if is_text && is_made_of_python_objects(object) {
        let numpy = py.import("numpy")?;
        (numpy.call_method1("asarray", (object, "object"))?, None)
    } else {
        let advice = "an array of NumPy, PyTorch or JAX, such as `numpy.asarray(x, dtype)` makes";
        return Err(wrong_type(advice, object));
    };
    Ok((array.cast_into().map_err(PyErr::from)?, real_dtype))
}

fn is_made_of_python_objects(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyString>()
        || object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
}

fn from_torch<'py>(tensor: &Bound<'py, PyAny>) -> Result<(Bound<'py, PyAny>, Option<DType>)> {
    let py = tensor.py();
    if !tensor.getattr(intern!(py, "is_cpu"))?.is_truthy()? {
        let advice = "`.cpu()`";
        return Err(not_on_the_cpu(tensor.getattr("device")?, advice));
    }
    if tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()? {
        let message = "this tensor's gradient would be dropped; pass its `.detach()`";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let name = tensor.getattr(intern!(py, "dtype"))?.to_string();
    let dtype = named_dtype(name.trim_start_matches("torch."))?;
    // A conjugate or negated view holds other numbers than it shows, and `force` resolves it.
    let force = PyDict::new(py);
    force.set_item(intern!(py, "force"), true)?;
    let plain = match stand_in(dtype) {
        Some(bits) => {
            let resolved = tensor.call_method0("resolve_neg")?;
            resolved.call_method1("view", (torch_dtype(py, bits)?,))?
        }
        None => tensor.clone(),
    };
    let array = plain.call_method(intern!(py, "numpy"), (), Some(&force))?;
    Ok((array, Some(dtype)))
}

fn from_dlpack<'py>(object: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    const CPU_DEVICE_TYPES: [i32; 3] = [1, 3, 11]; // Plain, and pinned for CUDA or ROCm.
    let (device_type, _): (i32, i32) = object.call_method0("__dlpack_device__")?.extract()?;
    if !CPU_DEVICE_TYPES.contains(&device_type) {
        let device = format!("DLPack's device type {device_type}");
        return Err(not_on_the_cpu(device, "a copy on the CPU"));
    }
    // NumPy's DLPack has none of the floats of `ml_dtypes`, which JAX gives through `__array__`.
    let has_array = object.hasattr("__array__")?;
    let function = if has_array { "asarray" } else { "from_dlpack" };
    Ok(call_numpy(function, object)?)
}

fn not_on_the_cpu(device: impl std::fmt::Display, advice: &str) -> Error {
    let found = format_args!("one on {device}; pass {advice}");
    mismatch(ErrorKind::Unsupported, "a tensor on the CPU", found)
}

fn read_strings(array: &Bound<'_, PyUntypedArray>) -> Result<DynTensor> {
    let dims = array.shape().to_vec();
    let mut strings = Vec::new();
    let objects = array.call_method1("astype", ("object",))?;
    for element in objects.getattr("flat")?.try_iter()? {
        let element = element?;
        let Ok(text) = element.cast::<PyString>() else {
            return Err(wrong_type("a `str` in an array of objects", &element));
        };
        strings.push(text.to_cow()?.into_owned());
    }
    Ok(Tensor::from_vec(strings, dims)?.into())
}

/// Keeps the memory of an array that was handed over.
#[pyclass(frozen, module = "extype")]
struct ArrayMemory(#[expect(dead_code, reason = "it is only dropped")] DynTensor);

/// An array that takes the tensor's memory over, or a copy if anything else shares that.
pub fn write(py: Python<'_>, tensor: DynTensor, library: ArrayLibrary) -> Result<Bound<'_, PyAny>> {
    let dtype = tensor.dtype();
    if let Ok(strings) = tensor.as_slice::<String>() {
        let objects = strings.iter().map(|text| PyString::new(py, text).into());
        let flat = PyArray1::<Py<PyAny>>::from_iter(py, objects);
        return Ok(flat.call_method1("reshape", (tensor.dims(),))?);
    }
    if library == ArrayLibrary::NumPy {
        return hand_over(&descriptor(py, dtype)?, tensor);
    }
    static FROM_NUMPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let from_numpy = FROM_NUMPY.import(py, "torch", "from_numpy")?;
    let bits = stand_in(dtype);
    let array = hand_over(&descriptor(py, bits.unwrap_or(dtype))?, tensor)?;
    let tensor = from_numpy.call1((array,))?;
    Ok(match bits {
        Some(_) => tensor.call_method1("view", (torch_dtype(py, dtype)?,))?,
        None => tensor,
    })
}

fn hand_over<'py>(
    descriptor: &Bound<'py, PyArrayDescr>,
    mut tensor: DynTensor,
) -> Result<Bound<'py, PyAny>> {
    if tensor.dtype() == DType::Bool {
        // Python may write any byte. This cast copies nothing.
        tensor = tensor.cast(DType::U8)?;
    }
    let data = loop {
        if let Some(bytes) = tensor.as_bytes_mut() {
            break bytes.as_mut_ptr();
        }
        let shared = tensor.as_bytes().unwrap_or_default();
        tensor = DynTensor::from_bytes(tensor.dtype(), tensor.dims(), shared)?;
    };
    let py = descriptor.py();
    // SAFETY: the memory is the tensor's alone, and the array keeps the tensor, which Rust never reads again.
    unsafe {
        let array = view(descriptor, tensor.dims(), data)?;
        let owner = Bound::new(py, ArrayMemory(tensor))?.into_ptr();
        let status = PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner);
        Ok(check_status(py, status).map(|()| array)?)
    }
}

/// A writable, row-major array over memory that it does not own.
///
/// # Safety
///
/// `data` holds as many elements as `dims` need, and nothing else uses them while the array lives.
unsafe fn view<'py>(
    descriptor: &Bound<'py, PyArrayDescr>,
    dims: &[usize],
    data: *mut u8,
) -> PyResult<Bound<'py, PyAny>> {
    let py = descriptor.py();
    // SAFETY: by the caller's word. NumPy copies the dims, refuses a negative one, and takes the descriptor's count.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            descriptor.clone().into_dtype_ptr(),
            dims.len() as _,
            dims.as_ptr().cast::<npy_intp>().cast_mut(),
            ptr::null_mut(),
            data.cast(),
            npyffi::NPY_ARRAY_WRITEABLE,
            ptr::null_mut(),
        );
        Bound::from_owned_ptr_or_err(py, array)
    }
}

fn check_status(py: Python<'_>, status: i32) -> PyResult<()> {
    if status < 0 {
        Err(PyErr::fetch(py))
    } else {
        Ok(())
    }
}

/// For a float that NumPy has only with `ml_dtypes`, the integer of its size, as which PyTorch can share it.
fn stand_in(dtype: DType) -> Option<DType> {
    match dtype {
        DType::BF16 => Some(DType::I16),
        DType::F8E4M3 | DType::F8E5M2 => Some(DType::U8),
        _ => None,
    }
}

fn descriptor(py: Python<'_>, dtype: DType) -> Result<Bound<'_, PyArrayDescr>> {
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] =
        [const { PyOnceLock::new() }; DType::ALL.len()];
    let known = KNOWN[dtype as usize].get_or_try_init(py, || {
        if stand_in(dtype).is_some() {
            py.import("ml_dtypes").map_err(|cause| {
                let message =
                    format!("NumPy needs the package `ml_dtypes` for {dtype}; install it");
                Error::new(ErrorKind::Unsupported, message).with_source(cause)
            })?;
        }
        Ok::<_, Error>(PyArrayDescr::new(py, dtype.long_name())?.unbind())
    })?;
    Ok(known.bind(py).clone())
}

fn dtype_of(found: &Bound<'_, PyArrayDescr>) -> Result<DType> {
    if b"OUT".contains(&found.kind()) {
        return Ok(DType::String);
    }
    // A dtype works its name out in Python, which takes longer than all the rest of a small array.
    let built_in = DType::ALL
        .iter()
        .filter(|&&dtype| dtype != DType::String && stand_in(dtype).is_none());
    for &dtype in built_in {
        if descriptor(found.py(), dtype)?.is(found) {
            return Ok(dtype);
        }
    }
    named_dtype(&found.getattr("name")?.to_string())
}

fn named_dtype(name: &str) -> Result<DType> {
    let dtype = DType::ALL.iter().find(|dtype| dtype.long_name() == name);
    let unknown = || mismatch(ErrorKind::DType, "a dtype that extype has", name);
    dtype.copied().ok_or_else(unknown)
}

fn torch_dtype(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyAny>> {
    py.import("torch")?.getattr(dtype.long_name())
}

fn call_numpy<'py>(function: &str, object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    object
        .py()
        .import("numpy")?
        .call_method1(function, (object,))
}

/// A module, if the program has imported it.
pub fn imported<'py>(py: Python<'py>, module: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    MODULES.import(py, "sys", "modules")?.get_item(module)
}

/// It imports nothing: if the module is not loaded, no object is of its class.
fn is_instance(object: &Bound<'_, PyAny>, module: &str, class: &str) -> PyResult<bool> {
    let module = imported(object.py(), module)?;
    match module.and_then(|module| module.getattr(class).ok()) {
        Some(class) if class.is_instance_of::<PyType>() => object.is_instance(&class),
        _ => Ok(false),
    }
}
