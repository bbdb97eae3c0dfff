//! A request's body as named tensors and parameters, and what it asks of the response.

use extype::{DynTensor, Error, ErrorKind, Result};
use serde_json::Value;
use smallvec::SmallVec;

use super::super::form::trail::{mismatch, missing_key, quoted};
use super::super::json::text;
use super::envelope::{InputJson, RequestJson, RequestedOutput};
use super::metadata::DeclaredTensors;
use super::names::{JSON_LENGTH, naming};
use super::parameters::{RequestParameters, check_content_type};
use super::response::Reply;
use super::tensors::from_binary;
use super::value::RequestContents;

const BINARY_SIZE: &str = "binary_data_size";

pub fn read(
    body: &[u8],
    json_length: Option<&[u8]>,
    outputs: &DeclaredTensors,
) -> Result<(RequestContents, Reply)> {
    let (json, mut binary) = split(body, json_length)?;
    let request = text::from_utf8(json).and_then(RequestJson::parse);
    let mut request = request.map_err(|error| blame_header(error, body, json_length))?;
    check_unique("input", request.inputs.iter().map(|input| &*input.name))?;
    check_unique(
        "parameter",
        request.parameters.0.iter().map(|(name, _)| &**name),
    )?;
    let reply = take_reply(&mut request, outputs)?;

    let last_in_binary = request
        .inputs
        .iter()
        .rposition(|input| input.data.is_none());
    let mut tensors = Vec::with_capacity(request.inputs.len());
    for input in &mut request.inputs {
        let tensor = take_tensor(input, &mut binary).map_err(naming("input", &input.name))?;
        tensors.push((std::mem::take(&mut input.name), tensor));
    }
    if !binary.is_empty() {
        let found = format!("{} more bytes", binary.len());
        let too_long = |end| {
            mismatch(
                ErrorKind::Format,
                format!("the body to end after {end}"),
                found,
            )
        };
        return Err(match last_in_binary {
            Some(last) => naming("input", &tensors[last].0)(too_long("its `binary_data_size`")),
            None => too_long("the JSON"),
        });
    }
    let parameters = request.parameters;
    Ok((
        RequestContents {
            tensors,
            parameters,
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
            let size = body.len();
            let expected =
                format!("the header {JSON_LENGTH} to be from 0 to the body's {size} bytes");
            mismatch(ErrorKind::Format, expected, quoted(&header))
        })
}

/// Without the header, binary tensors look like broken JSON.
fn blame_header(error: Error, body: &[u8], json_length: Option<&[u8]>) -> Error {
    let has_binary = || String::from_utf8_lossy(body).contains(BINARY_SIZE);
    if json_length.is_none() && error.kind() == ErrorKind::Format && has_binary() {
        return error.context(format_args!("binary inputs need the header {JSON_LENGTH}"));
    }
    error
}

fn check_unique<'a>(noun: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut names: SmallVec<[&str; 8]> = names.collect();
    names.sort_unstable();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(naming(noun, pair[0])(mismatch(
            ErrorKind::Structure,
            "it once",
            "it twice",
        ))),
        None => Ok(()),
    }
}

fn take_reply(request: &mut RequestJson, declared: &DeclaredTensors) -> Result<Reply> {
    let take_flag = |parameters: &mut RequestParameters, name| {
        parameters.take(name, "true or false", Value::as_bool)
    };
    let all_in_binary = take_flag(&mut request.parameters, "binary_data_output")?.unwrap_or(false);
    let outputs = std::mem::take(&mut request.outputs);
    check_unique("output", outputs.iter().map(|output| &*output.name))?;
    let mut chosen = Vec::new();
    for RequestedOutput {
        name,
        mut parameters,
    } in outputs
    {
        declared.check_output(&name)?;
        let in_binary =
            take_flag(&mut parameters, "binary_data").map_err(naming("output", &name))?;
        refuse_others(&parameters).map_err(naming("output", &name))?;
        chosen.push((name, in_binary.unwrap_or(all_in_binary)));
    }
    Ok(Reply {
        id: request.id.take(),
        chosen,
        all_in_binary,
    })
}

/// Shared memory and classification would change what a tensor means, so no parameter of one is
/// passed over unless it is known to change nothing.
fn refuse_others(parameters: &RequestParameters) -> Result<()> {
    for (name, value) in &parameters.0 {
        match &**name {
            _ if value.is_null() => {}
            "content_type" => check_content_type(value)?,
            _ => {
                let message = format!("the parameter {} is not supported", quoted(name));
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
    }
    Ok(())
}

/// Takes the elements from the input's `data`, or from the start of `binary`.
fn take_tensor(input: &mut InputJson, binary: &mut &[u8]) -> Result<DynTensor> {
    let dtype = input.dtype.ok_or_else(|| missing_key("datatype"))?;
    let size = input
        .parameters
        .take(BINARY_SIZE, "a number of bytes", Value::as_u64)?;
    refuse_others(&input.parameters)?;
    match (input.data.take(), size) {
        (Some(data), None) => data.into_shaped(dtype, &input.dims),
        (None, Some(size)) => from_binary(dtype, &input.dims, take_bytes(size, binary)?),
        (data, ..) => {
            let found = if data.is_some() { "both" } else { "neither" };
            Err(mismatch(
                ErrorKind::Structure,
                "`data` or `binary_data_size`",
                found,
            ))
        }
    }
}

fn take_bytes<'a>(size: u64, binary: &mut &'a [u8]) -> Result<&'a [u8]> {
    let bytes = usize::try_from(size)
        .ok()
        .and_then(|size| binary.split_off(..size));
    bytes.ok_or_else(|| {
        let expected = format!("the {size} bytes of its `{BINARY_SIZE}`");
        mismatch(
            ErrorKind::Format,
            expected,
            format!("{} left in the body", binary.len()),
        )
    })
}
