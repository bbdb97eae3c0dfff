//! Outputs that are sequences or maps, such as scikit-learn's probabilities.
//!
//! A run gives each tensor inside one its dotted name: `y.3.cat` is the entry `cat` of
//! item 3 of `y`. Before a run there are no items, so one made-up item stands for them all.

use ort::AsPointer;
use ort::memory::Allocator;
use ort::sys::{ONNXType, OrtValue};
use ort::value::{TensorElementType, ValueType};

use super::ffi::{OrtObject, dtype_of, fetch};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{DimVec, DynTensor};

/// What a sequence or a map holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ContainerItem {
    /// The made-up item, under its dotted name.
    pub(super) item: TensorSpec,
    /// A Rust type that takes the whole output, for messages.
    pub(super) rust_type: String,
}

impl ContainerItem {
    /// `None` if the tensors inside are of a dtype that this crate lacks.
    pub(super) fn of(name: &str, ty: &ValueType) -> Option<Self> {
        match ty {
            ValueType::Optional(inner) => Self::of(name, inner),
            ValueType::Sequence(item) => {
                let inner = Self::of(&format!("{name}.0"), item)?;
                Some(Self {
                    rust_type: format!("Vec<{}>", inner.rust_type),
                    ..inner
                })
            }
            ValueType::Map { key, value } => {
                let (sample_key, key_type) = match key {
                    TensorElementType::String => ("*", "String"),
                    _ => ("0", "i64"),
                };
                let scalar = TensorShape::exact(DimVec::EMPTY);
                let inner = Self::tensor(&format!("{name}.{sample_key}"), *value, scalar)?;
                let rust_type = format!("BTreeMap<{key_type}, {}>", inner.rust_type);
                Some(Self { rust_type, ..inner })
            }
            // The items of a sequence may differ in shape, whatever the model declares.
            ValueType::Tensor { ty, .. } => Self::tensor(name, *ty, TensorShape::unknown()),
        }
    }

    fn tensor(name: &str, element: TensorElementType, shape: TensorShape) -> Option<Self> {
        let dtype = dtype_of(element)?;
        let rust_type = match dtype {
            DType::F32 | DType::F64 | DType::I64 => format!("Tensor<{dtype}>"),
            _ => "DynTensor".into(),
        };
        Some(Self {
            item: TensorSpec::new(dtype, shape).with_name(name),
            rust_type,
        })
    }
}

/// Makes a tensor of a value.
pub(super) type TakeTensor<'a> = &'a dyn Fn(OrtObject<OrtValue>) -> Result<DynTensor>;

/// Appends each tensor in `value` to `named`, under its dotted name.
pub(super) fn unpack(
    name: &str,
    value: OrtObject<OrtValue>,
    take: TakeTensor<'_>,
    named: &mut Vec<(String, DynTensor)>,
) -> Result<()> {
    if !value.is_present()? {
        return Ok(());
    }
    // SAFETY: the value is alive.
    let kind = unsafe {
        fetch(ONNXType::ONNX_TYPE_UNKNOWN, |out| {
            (ort::api().GetValueType)(value.as_ptr(), out)
        })
    }?;
    match kind {
        ONNXType::ONNX_TYPE_SEQUENCE => {
            // SAFETY: the value is alive.
            let count = unsafe { fetch(0, |out| (ort::api().GetValueCount)(value.as_ptr(), out)) }?;
            for index in 0..count {
                unpack(
                    &format!("{name}.{index}"),
                    part_of(&value, index)?,
                    take,
                    named,
                )?;
            }
        }
        ONNXType::ONNX_TYPE_MAP => {
            let keys = take(part_of(&value, 0)?)?;
            let values = take(part_of(&value, 1)?)?;
            for (index, key) in spelled(&keys)?.iter().enumerate() {
                named.push((format!("{name}.{key}"), values.index(index)?));
            }
        }
        _ => named.push((name.to_owned(), take(value)?)),
    }
    Ok(())
}

/// A copy of an item of a sequence. Of a map, part 0 is the keys and part 1 the values.
fn part_of(container: &OrtObject<OrtValue>, index: usize) -> Result<OrtObject<OrtValue>> {
    let Ok(index) = i32::try_from(index) else {
        bail!(
            Limit,
            "expected a sequence of at most {} items, found more",
            i32::MAX
        );
    };
    let api = ort::api();
    let mut allocator = Allocator::default();
    // SAFETY: the call checks the index, and gives a new value. The default allocator lives
    // as long as the process.
    unsafe {
        OrtObject::create(api.ReleaseValue, |out| {
            (api.GetValue)(container.as_ptr(), index, allocator.ptr_mut(), out)
        })
    }
}

fn spelled(keys: &DynTensor) -> Result<Vec<String>> {
    match keys.dtype() {
        DType::String => Ok(keys.as_slice::<String>()?.to_vec()),
        _ => Ok(keys.as_slice::<i64>()?.iter().map(i64::to_string).collect()),
    }
}
