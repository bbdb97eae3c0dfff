//! Matching two types to a model, before any run.

use ort::session::Session;

use super::signature::Slots;
use super::{Signature, TypedSession};
use crate::error::{Result, bail};
use crate::field::{Field, TypeInfo, conform};
use crate::spec::{Dim, TensorShape, TensorSpec};
use crate::text::{brief, few};
use crate::tree::named::{self, Binding};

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
    allow_absent: bool,
}

#[derive(Clone, Debug)]
enum Relaxed {
    Name(String),
    Axis(String, usize),
    Shape(String),
}

impl Binder {
    /// The options of [`TypedSession::new`].
    pub fn new() -> Self {
        Self::default()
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
        Self { allow_absent: true, ..self }
    }

    fn with(mut self, relaxed: Relaxed) -> Self {
        self.relaxed.push(relaxed);
        self
    }

    /// Binds `In` and `Out` to the session's model.
    ///
    /// # Errors
    ///
    /// As for [`TypedSession::new`], and if the model has nothing of a name that was to be relaxed.
    pub fn bind<In: Field, Out: Field>(&self, session: Session) -> Result<TypedSession<In, Out>> {
        let declared = Signature::of(&session)?;
        let mut signature = declared.clone();
        self.relaxed.iter().try_for_each(|relaxed| relaxed.apply(&declared, &mut signature))?;

        let given = named::Binder { never_built: true, ..Default::default() };
        self.bind_side(given, In::__describe(), &signature.inputs)
            .map_err(|error| error.context("the model's inputs"))?;
        // `bind_side` judges the fields that match nothing.
        let taken = named::Binder { ignore_unused: true, allow_empty: true, ..Default::default() };
        let outputs = self
            .bind_side(taken, Out::__describe(), &signature.outputs)
            .map_err(|error| error.context("the model's outputs"))?;
        if outputs.used.is_empty() {
            let names = few(signature.outputs().iter().map(TensorSpec::name));
            bail!(Structure, "expected a type that takes one of the model's outputs ({names}), found none");
        }
        TypedSession::assemble(session, signature, outputs)
    }

    fn bind_side(&self, binder: named::Binder<'_>, info: TypeInfo, side: &Slots) -> Result<Binding> {
        let unsupported = |(slot, ty): &(TensorSpec, String)| -> Result<()> {
            bail!(
                Unsupported,
                "expected a tensor of one of our dtypes for `{}`, found {}",
                brief(slot.name()),
                brief(ty)
            )
        };
        if !binder.ignore_unused {
            side.others.iter().filter(|(slot, _)| !slot.optional).try_for_each(unsupported)?;
        }
        let slots: Vec<_> =
            side.tensors.iter().chain(side.others.iter().map(|(slot, _)| slot)).cloned().collect();
        let binding = binder.bind(info, &slots)?;
        let others = binding.used.iter().filter_map(|at| at.checked_sub(side.tensors.len()));
        others.map(|at| &side.others[at]).try_for_each(unsupported)?;

        let (spec, absent) = binding.survey(info, &slots);
        if !self.allow_absent && !absent.is_empty() {
            bail!(
                Structure,
                "expected a name at or under {}, found only {}; if that is meant, use `Binder::allow_absent`",
                few(absent.iter().map(|name| format!("`{name}`"))),
                few(slots.iter().map(|slot| format!("`{}`", slot.name())))
            );
        }
        conform(&spec, info)?;
        Ok(binding)
    }
}

impl Relaxed {
    /// What to relax is looked up in `declared`, so that the order of the options does not matter.
    fn apply(&self, declared: &Signature, relaxed: &mut Signature) -> Result<()> {
        let slots = || declared.inputs().iter().chain(declared.outputs());
        let mut found = false;
        for (slot, relaxed) in
            slots().zip(relaxed.inputs.tensors.iter_mut().chain(&mut relaxed.outputs.tensors))
        {
            if matches!(self, Self::Shape(pattern) if matches(pattern, slot.name())) {
                (relaxed.shape, found) = (TensorShape::unknown(), true);
            }
            for axis in (0..slot.shape.len()).filter(|&axis| self.covers(slot, axis)) {
                let mut axes = relaxed.shape.axes();
                axes.dims.get_mut(axis).into_iter().for_each(|dim| *dim = Dim::default());
                (relaxed.shape, found) = (axes.finish(), true);
            }
        }
        let names = || few(slots().map(|slot| format!("{}{}", slot.name(), slot.shape)));
        match self {
            _ if found => Ok(()),
            Self::Name(name) => {
                bail!(Invalid, "expected a dim `{}` to relax, found {}", brief(name), names())
            }
            Self::Axis(slot, axis) => {
                bail!(Invalid, "expected a `{}` with an axis {axis} to relax, found {}", brief(slot), names())
            }
            Self::Shape(slot) => bail!(Invalid, "expected a `{}` to relax, found {}", brief(slot), names()),
        }
    }

    fn covers(&self, slot: &TensorSpec, axis: usize) -> bool {
        match self {
            Self::Name(name) => slot.dim_name(axis) == Some(name),
            Self::Axis(pattern, wanted) => axis == *wanted && matches(pattern, slot.name()),
            Self::Shape(_) => false,
        }
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut segments = name.split('.');
    pattern.split('.').all(|wanted| segments.next().is_some_and(|found| wanted == "*" || wanted == found))
        && segments.next().is_none()
}
