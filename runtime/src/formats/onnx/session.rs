//! Running a model on a value.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fmt;
use std::marker::PhantomData;

use ort::session::{RunOptions, Session};

use super::sizes::{Sizes, place};
use super::{Binder, Signature, value};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::{Name, brief, few};
use crate::field::{Field, TiedDim};
use crate::load::Matched;
use crate::spec::TensorSpec;
use crate::tensor::DynTensor;
use crate::tree;

/// An ONNX Runtime session from `In` to `Out`, bound by name.
///
/// A tensor's name is its dotted path, as in [`tree::to_named`]: a field `past_key_values: Vec<Layer>`
/// gives `past_key_values.0.key`. `None` leaves an optional input out, and static fields are not sent.
/// `Out` may take only some of the outputs. One that is a sequence or a map binds to a `Vec` or a map.
///
/// Our own tensors, strings aside, go in and come out without a copy. An output keeps the session's
/// memory alive until it is dropped.
///
/// ```no_run
/// use extype::{ExtensionType, Tensor, onnx::TypedSession};
///
/// #[derive(Clone, ExtensionType)]
/// struct Tokens {
///     input_ids: Tensor<i64>,
///     attention_mask: Tensor<i64>,
/// }
///
/// #[derive(Clone, ExtensionType)]
/// struct Encoded {
///     #[extype(shape = [batch, seq, 384])]
///     last_hidden_state: Tensor<f32>,
/// }
///
/// let environment = ort::init().build()?;
/// let model = ort::session::Session::builder(&environment)?.commit_from_file("model.onnx")?;
/// let mut session = TypedSession::<Tokens, Encoded>::new(model)?;
///
/// let encoded = session.run(&Tokens::new(Tensor::from([[101, 102]]), Tensor::from([[1, 1]]))?)?;
/// assert_eq!(encoded.last_hidden_state().dims(), [1, 2, 384]);
/// # Ok::<(), extype::Error>(())
/// ```
pub struct TypedSession<In, Out> {
    session: Session,
    signature: Signature,
    /// Each input's position in the signature, under the key that a value has for it.
    inputs: HashMap<Name, (usize, CString)>,
    /// The names of the outputs to fetch: those of `tensor_outputs`, then the containers.
    outputs: Vec<CString>,
    /// The position in the signature of each tensor output that `Out` takes.
    tensor_outputs: Vec<usize>,
    binding: Matched,
    tied_dims: Vec<Name>,
    types: PhantomData<fn(&In) -> Out>,
}

/// What an output type takes of a model.
pub(super) struct Fetched {
    /// Its first slots are the tensor outputs of the signature.
    pub(super) binding: Matched,
    /// The names of the sequences and maps.
    pub(super) containers: Vec<String>,
}

impl<In: Field, Out: Field> TypedSession<In, Out> {
    /// Binds `In` and `Out` to the session's model. A [`Binder`] has options.
    ///
    /// # Errors
    ///
    /// If a field matches none of the model's names, a required input has no field, a dtype or a shape
    /// of the model contradicts the type's, or `Out` has a static field without a `default`.
    pub fn new(session: Session) -> Result<Self> {
        Binder::new().bind(session)
    }

    pub(super) fn assemble(
        session: Session,
        signature: Signature,
        fed: &Matched,
        fetched: Fetched,
        tied_dims: Vec<Name>,
    ) -> Result<Self> {
        let mut inputs = HashMap::new();
        for (at, slot) in signature.inputs().iter().enumerate() {
            let aliased = fed.aliased.iter().find(|(_, position)| *position == at);
            let key = aliased.map_or_else(|| slot.name.clone(), |(key, _)| Name::new(key));
            inputs.insert(key, (at, c_name(slot.name())?));
        }
        let Fetched {
            binding,
            containers,
        } = fetched;
        let mut tensor_outputs = binding.used.clone();
        tensor_outputs.retain(|&at| at < signature.outputs().len());
        let tensor_names = tensor_outputs
            .iter()
            .map(|&at| signature.outputs()[at].name());
        let names = tensor_names.chain(containers.iter().map(String::as_str));
        let outputs = names.map(c_name).collect::<Result<_>>()?;
        Ok(Self {
            session,
            signature,
            inputs,
            outputs,
            tensor_outputs,
            binding,
            tied_dims,
            types: PhantomData,
        })
    }

    /// Runs the model.
    ///
    /// # Errors
    ///
    /// If the value lacks a required input or has one that the model does not, an input or an output
    /// breaks the model's dtypes, sizes or dim names, ONNX Runtime fails, `Out`'s own checks do, or a
    /// [tied dim](Binder::tie_dim) has two sizes.
    pub fn run(&mut self, input: &In) -> Result<Out> {
        self.run_with(input, None)
    }

    /// [`run`](Self::run) with ort's options, through which another thread can end the run.
    ///
    /// # Errors
    ///
    /// As for `run`.
    pub fn run_with_options(&mut self, input: &In, options: &RunOptions) -> Result<Out> {
        self.run_with(input, Some(options))
    }

    fn run_with(&mut self, input: &In, options: Option<&RunOptions>) -> Result<Out> {
        let tie = |name: &Name| TiedDim::of_input(name.clone(), input.__node());
        let tied_dims = self.tied_dims.iter().map(tie).collect::<Result<Vec<_>>>();
        let tied_dims = tied_dims.map_err(|error| error.context("the inputs of this run"))?;
        let output: Out = self.run_model(input, options)?;
        for dim in tied_dims {
            dim.check_output(output.__node())
                .map_err(|error| error.context("the outputs of this run"))?;
        }
        Ok(output)
    }

    fn run_model(&mut self, input: &In, options: Option<&RunOptions>) -> Result<Out> {
        let Self {
            session,
            signature,
            inputs,
            outputs,
            tensor_outputs,
            binding,
            ..
        } = self;
        let mut sizes = Sizes::new();
        let feeds = checked_feeds(
            tree::to_named(input)?,
            signature.inputs(),
            inputs,
            &mut sizes,
        )?;
        let results = value::run(session, options, &feeds, outputs, tensor_outputs.len())?;

        let slots = signature.outputs();
        let mut tensors = vec![None; slots.len()];
        for (&at, result) in tensor_outputs.iter().zip(results.tensors) {
            result
                .iter()
                .try_for_each(|tensor| sizes.check("output", &slots[at], tensor))?;
            tensors[at] = result;
        }
        let has_containers = outputs.len() > tensor_outputs.len();
        let lacks_a_tensor = tensor_outputs.iter().any(|&at| tensors[at].is_none());
        if has_containers || lacks_a_tensor {
            // This run's structure is not the one that was bound, so the names give it.
            let mut named = results.items;
            for (slot, tensor) in slots.iter().zip(tensors) {
                named.extend(tensor.map(|tensor| (slot.name().to_owned(), tensor)));
            }
            return tree::from_named(named)
                .map_err(|error| error.context("the outputs of this run"));
        }
        binding.build(&mut |at| {
            tensors[at]
                .take()
                .ok_or_else(|| Error::mismatch(ErrorKind::Structure, "an output", "none"))
        })
    }

    /// What each run is held to: the model's signature, less what was relaxed.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The session, for its metadata.
    pub fn as_session(&self) -> &Session {
        &self.session
    }

    /// Gives the session back, to end its profiling or to bind other types.
    pub fn into_session(self) -> Session {
        self.session
    }
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|error| Error::mismatch(ErrorKind::Invalid, "a name", error))
}

fn checked_feeds<'a>(
    named: Vec<(String, DynTensor)>,
    slots: &'a [TensorSpec],
    positions: &'a HashMap<Name, (usize, CString)>,
    sizes: &mut Sizes<'a>,
) -> Result<Vec<(&'a CStr, DynTensor)>> {
    let (mut feeds, mut given) = (Vec::with_capacity(named.len()), vec![false; slots.len()]);
    for (name, tensor) in named {
        let Some((at, c_name)) = positions.get(name.as_str()) else {
            let known = few(slots.iter().map(TensorSpec::name));
            bail!(
                Structure,
                "expected one of the model's inputs ({known}), found `{}`",
                brief(name)
            );
        };
        sizes.check("input", &slots[*at], &tensor)?;
        given[*at] = true;
        feeds.push((c_name.as_c_str(), tensor));
    }
    match slots
        .iter()
        .zip(given)
        .find(|(slot, given)| !given && !slot.optional)
    {
        None => Ok(feeds),
        Some((slot, _)) => {
            let error = Error::mismatch(
                ErrorKind::Structure,
                "a tensor, as the model requires it",
                "none",
            );
            Err(error.context(place("input", slot.name())))
        }
    }
}

impl<In, Out> fmt::Debug for TypedSession<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs) = (self.signature.inputs(), self.signature.outputs());
        f.debug_struct("TypedSession")
            .field("inputs", &inputs)
            .field("outputs", &outputs)
            .finish()
    }
}
