//! Matching two types to a model, before any run.

use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::marker::PhantomData;

use ort::session::Session;

use super::labels::check_axis_order;
use super::relaxed::Relaxed;
use super::session::BoundModel;
use super::signature::{ModelSide, OtherSlot};
use super::{Signature, TypedSession};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::{Name, brief, few};
use crate::field::dim_map;
use crate::field::{Field, TiedDim, conform};
use crate::load::{self, Matched};
use crate::reflect::Type;
use crate::spec::{AnySpec, TensorSpec};

/// Makes a [`TypedSession`] with options.
///
/// Exports often declare dims that are wrong: one name for two sizes, or the size of a sample input.
/// Relaxing one takes it out of our checks. ONNX Runtime itself still holds an *input* to its declared
/// rank and fixed sizes.
///
/// ```no_run
/// # use extype::{Tensor, onnx::Binder};
/// # type Named = std::collections::BTreeMap<String, Tensor<f32>>;
/// # fn bind(session: ort::session::Session) -> extype::Result<()> {
/// let session = Binder::new().relax_axis("present.*.key", 2).bind::<Named, Named>(session)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Binder {
    relaxed: Vec<Relaxed>,
    tied_dims: Vec<Name>,
    allow_absent: bool,
}

impl<In: Field, Out: Field> TypedSession<In, Out> {
    /// Binds `In` and `Out` to the session's model. A [`Binder`] has options.
    ///
    /// # Errors
    ///
    /// If a field matches none of the model's names, a required input has no field, a dtype or a shape
    /// of the model contradicts the type's, a type has one of the model's dim names on another axis, a
    /// static has the name of an input or an output, or `Out` has a static without a `default`.
    pub fn new(session: Session) -> Result<Self> {
        Binder::new().bind(session)
    }
}

impl Binder {
    /// The options of [`TypedSession::new`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Holds a dim name of the two types to one size, in the input and the output of each run.
    ///
    /// It is a name from their `shape` attributes, such as `seq`, and need not be one of the model's. Rows
    /// of one name are tied without this.
    pub fn tie_dim(mut self, name: impl Into<String>) -> Self {
        self.tied_dims.push(Name::from(name.into()));
        self
    }

    /// Lets each axis that has this dim name take any size.
    pub fn relax_dim(self, name: impl Into<String>) -> Self {
        self.with(Relaxed::Name(name.into()))
    }

    /// Lets one axis of an input or output take any size. A `*` in `slot` stands for one segment.
    pub fn relax_axis(self, slot: impl Into<String>, axis: usize) -> Self {
        self.with(Relaxed::Axis(slot.into(), axis))
    }

    /// Lets an input or output take any shape, of any rank. A `*` in `slot` stands for one segment.
    pub fn relax_shape(self, slot: impl Into<String>) -> Self {
        self.with(Relaxed::Shape(slot.into()))
    }

    /// Lets an `Option`, a `Vec`, a map or a `default` field match none of the model's names, so that one
    /// type serves several models. Without this it is an error, as it is usually a misspelling.
    pub fn allow_absent(self) -> Self {
        Self {
            allow_absent: true,
            ..self
        }
    }

    fn with(mut self, relaxed: Relaxed) -> Self {
        self.relaxed.push(relaxed);
        self
    }

    /// Binds `In` and `Out` to the session's model.
    ///
    /// # Errors
    ///
    /// As for [`TypedSession::new`], and if the model has nothing of a name that was to be relaxed, or one of
    /// the types does not declare a name that was to be tied.
    pub fn bind<In: Field, Out: Field>(&self, session: Session) -> Result<TypedSession<In, Out>> {
        for name in &self.tied_dims {
            dim_map::<In>()
                .check_declared(name)
                .map_err(|error| error.context("`tie_dim` on the input type"))?;
            dim_map::<Out>()
                .check_declared(name)
                .map_err(|error| error.context("`tie_dim` on the output type"))?;
        }
        let declared = Signature::of(&session)?;
        let mut signature = declared.clone();
        self.relaxed
            .iter()
            .try_for_each(|relaxed| relaxed.apply(&declared, &mut signature))?;

        let inputs = self
            .bind_inputs::<In>(&signature.inputs)
            .map_err(|error| error.context("the model's inputs"))?;
        let (binding, containers) = self
            .bind_outputs::<Out>(&signature.outputs)
            .map_err(|error| error.context("the model's outputs"))?;
        if binding.used.is_empty() {
            let tensors = signature.outputs().iter().map(TensorSpec::name);
            let names = few(tensors.chain(signature.unsupported_outputs().map(|(name, _)| name)));
            bail!(
                Structure,
                "expected a type that takes one of the model's outputs ({names}), found none"
            );
        }
        let mut tensor_outputs = binding.used.clone();
        tensor_outputs.retain(|&at| at < signature.outputs().len());
        let tensors = tensor_outputs
            .iter()
            .map(|&at| signature.outputs()[at].name());
        let model = BoundModel {
            inputs,
            outputs: tensors
                .chain(containers)
                .map(c_name)
                .collect::<Result<_>>()?,
            tensor_outputs,
            binding,
            tied_dims: self.tied_dims::<In, Out>(),
            signature,
        };
        Ok(TypedSession {
            session,
            model,
            types: PhantomData,
        })
    }

    /// The names that `tie_dim` gave, and the one that the rows of both types have.
    fn tied_dims<In: Field, Out: Field>(&self) -> Vec<TiedDim> {
        let rows = &dim_map::<In>().row_names() & &dim_map::<Out>().row_names();
        let rows = rows
            .into_iter()
            .filter(|name| !self.tied_dims.contains(name));
        let tie = |only_as_rows| {
            move |name: &Name| TiedDim {
                name: name.clone(),
                only_as_rows,
            }
        };
        self.tied_dims
            .iter()
            .map(tie(false))
            .chain(rows.map(tie(true)))
            .collect()
    }

    /// Gives [`BoundModel::inputs`].
    fn bind_inputs<In: Field>(
        &self,
        inputs: &ModelSide,
    ) -> Result<HashMap<Name, (usize, CString)>> {
        let info = In::__describe();
        if let Some(required) = inputs.others.iter().find(|other| !other.spec.optional) {
            return Err(no_tensor(required));
        }
        let slots = inputs.specs();
        let binding = load::match_inputs(info, &slots)?;
        let (spec, absent) = binding.survey(info, &slots, slots.len());

        let taken = taken_names(&binding, &slots);
        for other in &inputs.others {
            let is_missed = !self.allow_absent && absent.iter().any(|path| other.holds(path));
            if is_missed || taken.contains(other.spec.name()) {
                return Err(no_tensor(other));
            }
        }
        self.check_absent(&absent, inputs)?;
        check_type::<In>(&spec, inputs, &taken)?;
        let keyed = |(at, slot): (usize, &TensorSpec)| {
            let aliased = binding.aliased.iter().find(|(_, position)| *position == at);
            let key = aliased.map_or_else(|| slot.name.clone(), |(key, _)| Name::new(key));
            Ok((key, (at, c_name(slot.name())?)))
        };
        inputs.tensors.iter().enumerate().map(keyed).collect()
    }

    /// Gives a binding whose first slots are the tensor outputs, and the sequences and maps that it takes.
    fn bind_outputs<'a, Out: Field>(
        &self,
        outputs: &'a ModelSide,
    ) -> Result<(Matched, Vec<&'a str>)> {
        let info = Out::__describe();
        let mut slots = outputs.specs();
        let first_made_up = slots.len();
        slots.extend(outputs.others.iter().filter_map(OtherSlot::item).cloned());
        // The fields that match nothing are judged below.
        let binding = load::match_outputs(info, &slots).map_err(|error| {
            let path = error.path().to_dotted();
            outputs
                .others
                .iter()
                .filter(|other| other.holds(&path))
                .fold(error, suggest_type)
        })?;
        let (spec, absent) = binding.survey(info, &slots, first_made_up);

        let taken = taken_names(&binding, &slots);
        let mut containers = Vec::new();
        for other in &outputs.others {
            let name = other.spec.name();
            if other.item().is_some_and(|item| taken.contains(item.name())) {
                containers.push(name);
            } else if taken.contains(name) || absent.iter().any(|path| other.holds(path)) {
                return Err(suggest_type(no_tensor(other), other));
            }
        }
        self.check_absent(&absent, outputs)?;
        check_type::<Out>(&spec, outputs, &taken)?;
        Ok((binding, containers))
    }

    /// `absent` has the paths of the parts of a type that could hold tensors and match no name.
    fn check_absent(&self, absent: &[String], side: &ModelSide) -> Result<()> {
        if self.allow_absent || absent.is_empty() {
            return Ok(());
        }
        bail!(
            Structure,
            "expected a name at or under {}, found only {}; if that is meant, use `Binder::allow_absent`",
            few(absent.iter().map(|name| format!("`{name}`"))),
            few(side.specs().iter().map(|slot| format!("`{}`", slot.name())))
        )
    }
}

/// Holds one side of a model to its type. `spec` is the type's, with the model's shapes at its leaves.
fn check_type<T: Field>(spec: &AnySpec, side: &ModelSide, taken: &HashSet<&str>) -> Result<()> {
    for slot in side
        .specs()
        .iter()
        .filter(|slot| !taken.contains(slot.name()))
    {
        let fields = Type::of::<T>().fields_at(slot.name());
        if let Some(field) = fields.into_iter().find(|field| !field.may_hold_tensors()) {
            bail!(
                Structure,
                "expected a tensor in the field for `{}`, found {field:?}, and statics do not reach a \
                 model or come from it; make the field a tensor, or `rename` it if it means something else",
                brief(slot.name())
            );
        }
    }
    check_axis_order(spec, dim_map::<T>().root())?;
    conform(spec, T::__describe()).map(drop)
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|error| Error::mismatch(ErrorKind::Invalid, "a name", error))
}

fn taken_names<'a>(binding: &Matched, slots: &'a [TensorSpec]) -> HashSet<&'a str> {
    binding.used.iter().map(|&at| slots[at].name()).collect()
}

fn no_tensor(slot: &OtherSlot) -> Error {
    let expected = format!(
        "a tensor of one of our dtypes for `{}`",
        brief(slot.spec.name())
    );
    Error::mismatch(ErrorKind::Unsupported, expected, brief(&slot.onnx_type))
}

fn suggest_type(error: Error, output: &OtherSlot) -> Error {
    let Some(contents) = &output.contents else {
        return error;
    };
    let name = brief(output.spec.name());
    error.hint(format_args!("`{name}` binds to a `{}`", contents.rust_type))
}
