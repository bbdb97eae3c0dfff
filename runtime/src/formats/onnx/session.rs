//! Running a model on a value.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fmt;
use std::marker::PhantomData;

use ort::session::{RunOptions, Session};
use smallvec::SmallVec;

use super::sizes::{LabelSizes, place};
use super::{Signature, value};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::{Name, brief, few};
use crate::field::{Field, TiedDim, dim_map};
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
    pub(super) session: Session,
    pub(super) model: BoundModel,
    pub(super) types: PhantomData<fn(&In) -> Out>,
}

/// Which of a model's inputs and outputs belong to which parts of two types.
pub(super) struct BoundModel {
    pub(super) signature: Signature,
    /// Each input's position in the signature, under the key that a value has for it.
    pub(super) inputs: HashMap<Name, (usize, CString)>,
    /// The names of the outputs to fetch: those of `tensor_outputs`, then the sequences and maps.
    pub(super) outputs: Vec<CString>,
    /// The position in the signature of each tensor output that the output type takes.
    pub(super) tensor_outputs: Vec<usize>,
    pub(super) binding: Matched,
    pub(super) tied_dims: Vec<TiedDim>,
}

impl<In: Field, Out: Field> TypedSession<In, Out> {
    /// Runs the model.
    ///
    /// # Errors
    ///
    /// If the value lacks a required input or has one that the model does not, an input or an output
    /// breaks the model's dtypes, sizes or dim names, ONNX Runtime fails, `Out`'s own checks do, or the
    /// rows or a [tied dim](super::Binder::tie_dim) have two sizes.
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
        let output: Out = self.run_model(input, options)?;
        for dim in &self.model.tied_dims {
            dim.check(
                (input.__node(), dim_map::<In>().root()),
                (output.__node(), dim_map::<Out>().root()),
            )?;
        }
        Ok(output)
    }

    fn run_model(&mut self, input: &In, options: Option<&RunOptions>) -> Result<Out> {
        let BoundModel {
            signature,
            outputs,
            tensor_outputs,
            binding,
            ..
        } = &self.model;
        let (feeds, mut sizes) = self.model.checked_feeds(tree::to_named(input)?)?;
        let results = value::run(
            &mut self.session,
            options,
            &feeds,
            outputs,
            tensor_outputs.len(),
        )?;

        let slots = signature.outputs();
        let mut tensors = vec![None; slots.len()];
        for (&at, result) in tensor_outputs.iter().zip(results.tensors) {
            if let Some(tensor) = &result {
                sizes.check_output(&slots[at], tensor)?;
            }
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
        &self.model.signature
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

type Feeds<'a> = Vec<(&'a CStr, DynTensor)>;

impl BoundModel {
    /// The tensors under the model's names, if they are all that it requires and fit what it declares.
    /// With them come the sizes that the outputs must have.
    fn checked_feeds(
        &self,
        named: Vec<(String, DynTensor)>,
    ) -> Result<(Feeds<'_>, LabelSizes<'_>)> {
        let slots = self.signature.inputs();
        let mut feeds = Vec::with_capacity(named.len());
        let mut fed_slots = SmallVec::<[_; 8]>::new();
        let mut is_settled = Vec::from_iter(slots.iter().map(|slot| slot.optional));
        for (name, tensor) in named {
            let Some((at, c_name)) = self.inputs.get(name.as_str()) else {
                let known = few(slots.iter().map(TensorSpec::name));
                let name = brief(name);
                bail!(
                    Structure,
                    "expected one of the model's inputs ({known}), found `{name}`"
                );
            };
            fed_slots.push(&slots[*at]);
            is_settled[*at] = true;
            feeds.push((c_name.as_c_str(), tensor));
        }
        let tensors = feeds.iter().map(|(_, tensor)| tensor);
        let sizes = LabelSizes::of_inputs(fed_slots.iter().copied().zip(tensors))?;
        if let Some(at) = is_settled.iter().position(|is_settled| !is_settled) {
            let input = place("input", slots[at].name());
            bail!(
                Structure,
                "{input}: expected a tensor, as the model requires it, found none"
            );
        }
        Ok((feeds, sizes))
    }
}

impl<In, Out> fmt::Debug for TypedSession<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs) = (
            self.model.signature.inputs(),
            self.model.signature.outputs(),
        );
        f.debug_struct("TypedSession")
            .field("inputs", &inputs)
            .field("outputs", &outputs)
            .finish()
    }
}
