//! A request's body as named tensors and parameters, and those as a value.

use std::collections::HashSet;

use extype::reflect::{Binding, Content, Entry, Type};
use extype::{DynTensor, Error, ErrorKind, Field, Loader, Result, Tensor, TensorSpec};
use serde_json::Value;

use super::super::form::object::Body;
use super::super::form::trail::{mismatch, quoted};
use super::super::json::text;
use super::envelope::{self, Envelope, Input, Parameters};
use super::metadata::Signature;
use super::spelling::as_spelled;
use super::{JSON_LENGTH, Reply, binary, naming};

const BINARY_SIZE: &str = "binary_data_size";

/// What a value is built from.
pub struct Inputs {
    tensors: Vec<(String, DynTensor)>,
    parameters: Parameters,
}

pub fn read(
    body: &[u8],
    json_length: Option<&[u8]>,
    outputs: &Signature,
) -> Result<(Inputs, Reply)> {
    let (json, mut binary) = split(body, json_length)?;
    let envelope = text::from_utf8(json).and_then(envelope::read);
    let mut envelope = envelope.map_err(|error| blame_header(error, body, json_length))?;
    let reply = take_reply(&mut envelope, outputs)?;

    check_unique("input", envelope.inputs.iter().map(|input| &*input.name))?;
    let mut tensors = Vec::with_capacity(envelope.inputs.len());
    let last_in_binary = envelope
        .inputs
        .iter()
        .rposition(|input| input.data.is_none());
    for mut input in envelope.inputs {
        let tensor = take_tensor(&mut input, &mut binary).map_err(naming("input", &input.name))?;
        tensors.push((input.name, tensor));
    }
    if !binary.is_empty() {
        let found = format!("{} more bytes", binary.len());
        let Some(last) = last_in_binary else {
            return Err(mismatch(
                ErrorKind::Format,
                "the body to end after the JSON",
                found,
            ));
        };
        let error = mismatch(
            ErrorKind::Format,
            format_args!("the body to end after its `{BINARY_SIZE}`"),
            found,
        );
        return Err(naming("input", &tensors[last].0)(error));
    }
    Ok((
        Inputs {
            tensors,
            parameters: envelope.parameters,
        },
        reply,
    ))
}

/// The JSON, and the bytes after it.
fn split<'a>(body: &'a [u8], json_length: Option<&[u8]>) -> Result<(&'a [u8], &'a [u8])> {
    let Some(header) = json_length else {
        return Ok((body, &[]));
    };
    let header = String::from_utf8_lossy(header);
    let length = header.trim().parse().ok().filter(|&length| length > 0);
    length
        .and_then(|length| body.split_at_checked(length))
        .ok_or_else(|| {
            let expected = format!(
                "the header {JSON_LENGTH} to be from 1 to the body's {} bytes",
                body.len()
            );
            mismatch(ErrorKind::Format, expected, quoted(&header))
        })
}

/// Without the header, binary tensors look like broken JSON.
fn blame_header(error: Error, body: &[u8], json_length: Option<&[u8]>) -> Error {
    let has_binary = || {
        body.windows(BINARY_SIZE.len())
            .any(|word| word == BINARY_SIZE.as_bytes())
    };
    if json_length.is_none() && error.kind() == ErrorKind::Format && has_binary() {
        return error.context(format_args!("binary inputs need the header {JSON_LENGTH}"));
    }
    error
}

fn check_unique<'a>(noun: &str, mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    let Some(name) = names.find(|&name| !seen.insert(name)) else {
        return Ok(());
    };
    Err(naming(noun, name)(mismatch(
        ErrorKind::Structure,
        "it once",
        "it twice",
    )))
}

fn take_reply(envelope: &mut Envelope, signature: &Signature) -> Result<Reply> {
    let all_in_binary = take_flag(&mut envelope.parameters, "binary_data_output")?.unwrap_or(false);
    check_unique("output", envelope.outputs.iter().map(|(name, _)| &**name))?;
    let mut chosen = Vec::new();
    for (name, mut parameters) in envelope.outputs.drain(..) {
        signature.check_output(&name)?;
        let in_binary =
            take_flag(&mut parameters, "binary_data").map_err(naming("output", &name))?;
        refuse_others(&parameters).map_err(naming("output", &name))?;
        chosen.push((name, in_binary.unwrap_or(all_in_binary)));
    }
    Ok(Reply {
        id: envelope.id.take(),
        chosen,
        all_in_binary,
    })
}

fn take_flag(parameters: &mut Parameters, name: &str) -> Result<Option<bool>> {
    let Some(value) = parameters.remove(name) else {
        return Ok(None);
    };
    value
        .as_bool()
        .map(Some)
        .ok_or_else(|| wrong_parameter(name, "true or false", &value))
}

fn wrong_parameter(name: &str, expected: &str, found: &Value) -> Error {
    let found = found.as_str().map_or_else(|| found.to_string(), quoted);
    naming("parameter", name)(mismatch(ErrorKind::Static, expected, found))
}

/// Shared memory and classification would change what a tensor means, so no parameter of one is passed over.
/// But for MLServer's `content_type`, which only names a Python class.
fn refuse_others(parameters: &Parameters) -> Result<()> {
    let Some(name) = parameters.keys().find(|name| *name != "content_type") else {
        return Ok(());
    };
    Err(Error::new(
        ErrorKind::Unsupported,
        format_args!("the parameter {} is not supported", quoted(name)),
    ))
}

/// Takes the elements from the input's `data`, or from the start of `binary`.
fn take_tensor(input: &mut Input, binary: &mut &[u8]) -> Result<DynTensor> {
    let size = input.parameters.remove(BINARY_SIZE);
    refuse_others(&input.parameters)?;
    match (input.data.take(), size) {
        (Some(data), None) => data.into_tensor(input.dtype, &input.dims),
        (None, Some(size)) => binary::read(input.dtype, &input.dims, take_bytes(&size, binary)?),
        (data, _) => {
            let found = if data.is_some() { "both" } else { "neither" };
            Err(mismatch(
                ErrorKind::Structure,
                format_args!("`data` or `{BINARY_SIZE}`"),
                found,
            ))
        }
    }
}

fn take_bytes<'a>(size: &Value, binary: &mut &'a [u8]) -> Result<&'a [u8]> {
    let size = size
        .as_u64()
        .ok_or_else(|| wrong_parameter(BINARY_SIZE, "a number of bytes", size))?;
    let left = binary.len();
    usize::try_from(size)
        .ok()
        .and_then(|size| binary.split_off(..size))
        .ok_or_else(|| {
            let expected = format!("the {size} bytes of its `{BINARY_SIZE}`");
            mismatch(
                ErrorKind::Format,
                expected,
                format_args!("{left} left in the body"),
            )
        })
}

impl Inputs {
    pub fn build<I: Field>(&self) -> Result<I> {
        let binding = Binding::<I>::new(&self.entries(Type::of::<I>()), &Loader::new());
        let binding = binding.map_err(|error| self.explain_mismatch(error))?;
        let built = binding.build(|position| Ok(self.tensors[position].1.clone()));
        built.map_err(|error| self.name_the_place(&self.name_of::<I>(&error), error))
    }

    /// The tensors, in their order, and then the parameters.
    fn entries(&self, ty: Type) -> Vec<Entry> {
        let tensors = self.tensors.iter().map(|(name, tensor)| {
            Entry::new(name, Content::Tensor(TensorSpec::from_tensor(tensor)))
        });
        let wanted = self
            .parameters
            .iter()
            .filter(|(name, _)| !is_hint(name) || has_field(ty, name));
        tensors
            .chain(wanted.map(|(name, value)| Entry::new(name, Content::Scalar(scalar(value)))))
            .collect()
    }

    /// For a static that is absent, a binding asks for a `default`, which no client can add.
    fn explain_mismatch(&self, error: Error) -> Error {
        let key = error.key();
        if error.kind() != ErrorKind::Static
            || error.path().is_empty()
            || self.parameters.contains_key(&key)
        {
            return self.name_the_place(&key, error);
        }
        let missing = mismatch(
            ErrorKind::Static,
            "it among the request's `parameters`",
            "none",
        );
        naming("parameter", &key)(error.path().segments().rev().fold(missing, Error::within))
    }

    /// A type's own checks know nothing of the aliases that were used.
    fn name_of<I: Field>(&self, error: &Error) -> String {
        let names = self
            .tensors
            .iter()
            .map(|(name, _)| name)
            .chain(self.parameters.keys());
        as_spelled(
            Type::of::<I>(),
            error.path(),
            &Vec::from_iter(names.map(String::as_str)),
        )
    }

    /// A path has the names of Rust, which the client does not know.
    fn name_the_place(&self, key: &str, error: Error) -> Error {
        if error.path().is_empty() {
            return error;
        }
        let noun = if self.parameters.contains_key(key) {
            "parameter"
        } else {
            "input"
        };
        naming(noun, key)(error)
    }
}

/// Whether clients send a parameter for the server's own use, which changes no answer.
fn is_hint(name: &str) -> bool {
    matches!(name, "priority" | "timeout" | "headers" | "content_type")
        || name.starts_with("triton_")
}

fn has_field(ty: Type, key: &str) -> bool {
    let Ok(Body::Object(object)) = Body::of(ty, 0) else {
        return false;
    };
    object
        .entries
        .iter()
        .any(|entry| entry.keys().any(|own| own == key))
}

fn scalar(value: &Value) -> DynTensor {
    if let Some(flag) = value.as_bool() {
        Tensor::scalar(flag).into()
    } else if let Some(number) = value.as_i64() {
        Tensor::scalar(number).into()
    } else if let Some(number) = value.as_u64() {
        Tensor::scalar(number).into()
    } else if let Some(number) = value.as_f64() {
        Tensor::scalar(number).into()
    } else {
        Tensor::scalar(value.as_str().unwrap_or_default().to_owned()).into()
    }
}
