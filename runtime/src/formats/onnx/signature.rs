//! What a model takes and gives.

use std::collections::BTreeSet;
use std::ptr;

use ort::AsPointer;
use ort::session::Session;
use ort::sys::{OrtSession, OrtStatusPtr, OrtTypeInfo};
use ort::value::ValueType;

use super::container::ContainerItem;
use super::ffi::{OrtObject, dtype_of, fetch};
use crate::base::dotted::is_under;
use crate::base::error::Result;
use crate::spec::{TensorShape, TensorSpec};

/// What exporters write as the name of any axis that has no fixed size. Two such axes need
/// not agree.
const PLACEHOLDERS: [&str; 3] = ["?", "None", "-1"];

/// A model's inputs and outputs as [`TensorSpec`]s, with their names and dim names.
///
/// ```no_run
/// # fn show(session: &ort::session::Session) -> extype::Result<()> {
/// for input in extype::onnx::Signature::of(session)?.inputs() {
///     println!("{input}"); // i64[batch_size, sequence_length] named "input_ids"
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(super) inputs: ModelSide,
    pub(super) outputs: ModelSide,
}

/// One side of a model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct ModelSide {
    pub(super) tensors: Vec<TensorSpec>,
    pub(super) others: Vec<OtherSlot>,
    /// The [`PLACEHOLDERS`] that the model has where `tensors` have no dim name.
    pub(super) placeholders: BTreeSet<String>,
}

/// A slot that is no tensor of ours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct OtherSlot {
    /// A spec of any tensor, under the slot's name.
    pub(super) spec: TensorSpec,
    pub(super) onnx_type: String,
    pub(super) contents: Option<ContainerItem>,
}

impl OtherSlot {
    /// The tensor that stands for all those inside it.
    pub(super) fn item(&self) -> Option<&TensorSpec> {
        self.contents.as_ref().map(|contents| &contents.item)
    }

    /// Whether the dotted path is the slot's name or lies below it.
    pub(super) fn holds(&self, path: &str) -> bool {
        is_under(path, self.spec.name())
    }
}

type GetTypeInfo =
    unsafe extern "system" fn(*const OrtSession, usize, *mut *mut OrtTypeInfo) -> OrtStatusPtr;

impl Signature {
    /// Reads the signature of the session's model.
    ///
    /// # Errors
    ///
    /// If a slot has more than [`MAX_RANK`](crate::MAX_RANK) axes, or ONNX Runtime fails.
    pub fn of(session: &Session) -> Result<Self> {
        let (api, mut inputs, mut outputs) =
            (ort::api(), ModelSide::default(), ModelSide::default());
        for (at, slot) in session.inputs().iter().enumerate() {
            inputs.add(slot.name(), slot.dtype(), false, &|| {
                has_rank(session, api.SessionGetInputTypeInfo, at)
            })?;
        }
        for (at, slot) in session.overridable_initializers().iter().enumerate() {
            let has_rank = || has_rank(session, api.SessionGetOverridableInitializerTypeInfo, at);
            inputs.add(slot.name(), slot.dtype(), true, &has_rank)?;
        }
        // A graph may list one value as an output twice.
        let mut seen = BTreeSet::new();
        let listed = session.outputs().iter().enumerate();
        for (at, slot) in listed.filter(|(_, slot)| seen.insert(slot.name())) {
            outputs.add(slot.name(), slot.dtype(), false, &|| {
                has_rank(session, api.SessionGetOutputTypeInfo, at)
            })?;
        }
        outputs.forget_ambiguous_contents();
        Ok(Self { inputs, outputs })
    }

    /// The tensor inputs, in the model's order, and then those that have a default value in the model.
    /// These are optional, as are those of ONNX's optional type.
    pub fn inputs(&self) -> &[TensorSpec] {
        &self.inputs.tensors
    }

    /// The tensor outputs, in the model's order.
    pub fn outputs(&self) -> &[TensorSpec] {
        &self.outputs.tensors
    }

    /// The name and the type of each input that no field can bind: a sequence, a map, or a tensor of a
    /// dtype that this crate lacks.
    pub fn unsupported_inputs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.inputs.unsupported()
    }

    /// The name and the type of each output that [`outputs`](Self::outputs) cannot list.
    /// Of these, a sequence still binds to a `Vec`, and a map to a map.
    pub fn unsupported_outputs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.outputs.unsupported()
    }

    pub(super) fn has_placeholder(&self, name: &str) -> bool {
        self.inputs.placeholders.contains(name) || self.outputs.placeholders.contains(name)
    }
}

impl ModelSide {
    /// Every slot: the tensors, then the others.
    pub(super) fn specs(&self) -> Vec<TensorSpec> {
        let others = self.others.iter().map(|other| &other.spec);
        self.tensors.iter().chain(others).cloned().collect()
    }

    /// Beside a slot named `y.0`, the items of a sequence `y` have no names of their own.
    fn forget_ambiguous_contents(&mut self) {
        let slots = self.specs();
        for other in &mut self.others {
            if slots.iter().filter(|slot| other.holds(slot.name())).count() > 1 {
                other.contents = None;
            }
        }
    }

    fn unsupported(&self) -> impl Iterator<Item = (&str, &str)> {
        self.others
            .iter()
            .map(|slot| (slot.spec.name(), slot.onnx_type.as_str()))
    }

    fn add(
        &mut self,
        name: &str,
        ty: &ValueType,
        optional: bool,
        has_rank: &dyn Fn() -> Result<bool>,
    ) -> Result<()> {
        let named = |spec: TensorSpec| spec.with_name(name).with_optional(optional);
        match (ty, ty.tensor_type().and_then(dtype_of)) {
            (ValueType::Optional(inner), _) => return self.add(name, inner, true, has_rank),
            (
                ValueType::Tensor {
                    shape,
                    dimension_symbols,
                    ..
                },
                Some(dtype),
            ) => {
                let spec = if shape.is_empty() && !has_rank()? {
                    TensorSpec::new(dtype, TensorShape::unknown())
                } else {
                    let shape =
                        TensorShape::new(shape.iter().map(|&size| usize::try_from(size).ok()))?;
                    let names: Vec<_> = dimension_symbols
                        .iter()
                        .map(|name| self.dim_name(name))
                        .collect();
                    TensorSpec::new(dtype, shape).with_dim_names(&names)?
                };
                self.tensors.push(named(spec));
            }
            _ => self.others.push(OtherSlot {
                spec: named(TensorSpec::any()),
                onnx_type: ty.to_string(),
                contents: ContainerItem::of(name, ty),
            }),
        }
        Ok(())
    }

    /// The name as it is declared, or an empty one for a placeholder, which is noted.
    fn dim_name<'a>(&mut self, declared: &'a str) -> &'a str {
        if !PLACEHOLDERS.contains(&declared) {
            return declared;
        }
        self.placeholders.insert(declared.to_owned());
        ""
    }
}

/// ort gives no dims both for a scalar and for an unknown rank; the C API tells them apart.
fn has_rank(session: &Session, get: GetTypeInfo, index: usize) -> Result<bool> {
    let api = ort::api();
    // SAFETY: the session checks the index. A cast borrows from its info, which is alive, and gives null
    // for another kind of type. The type inside an optional is a new object.
    unsafe {
        let mut info =
            OrtObject::create(api.ReleaseTypeInfo, |out| get(session.ptr(), index, out))?;
        let optional = fetch(ptr::null(), |out| {
            (api.CastTypeInfoToOptionalTypeInfo)(info.as_ptr(), out)
        })?;
        if !optional.is_null() {
            info = OrtObject::create(api.ReleaseTypeInfo, |out| {
                (api.GetOptionalContainedTypeInfo)(optional, out)
            })?;
        }
        let tensor = fetch(ptr::null(), |out| {
            (api.CastTypeInfoToTensorInfo)(info.as_ptr(), out)
        })?;
        Ok(!tensor.is_null() && (api.TensorTypeAndShape_HasShape)(tensor))
    }
}
