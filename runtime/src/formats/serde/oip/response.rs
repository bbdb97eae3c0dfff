//! A value as the body of a response.

use std::collections::{BTreeMap, HashMap};

use extype::reflect::{self, Content, Entry, Static, StaticType};
use extype::{DynTensor, ErrorKind, Field, Result};
use serde::Serialize;

use super::super::form::statics::WriteStatic;
use super::super::form::tensor::write::WriteData;
use super::super::form::trail::mismatch;
use super::super::json::text;
use super::names::{JSON_LENGTH, naming};
use super::tensors::{datatype_of, to_binary};
use super::value::RequestContents;

/// What a request asks of its response: its `id`, which outputs, and which of them in binary.
///
/// The default asks for all outputs, in JSON.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) id: Option<String>,
    /// Each name, and whether it is wanted in binary. If there is none, all are wanted.
    pub(super) chosen: Vec<(String, bool)>,
    pub(super) all_in_binary: bool,
}

/// The body of a response, and the HTTP headers that go with it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// `content-type`, and [`JSON_LENGTH`] if the body has binary tensors.
    pub headers: Vec<(&'static str, String)>,
    /// JSON, and then any binary tensors.
    pub body: Vec<u8>,
}

#[derive(Serialize)]
struct ResponseJson<'a> {
    model_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: ResponseParameters<'a>,
    outputs: Vec<OutputJson<'a>>,
}

type ResponseParameters<'a> = BTreeMap<&'a str, WriteStatic<'a>>;

#[derive(Serialize)]
struct OutputJson<'a> {
    name: &'a str,
    datatype: &'static str,
    shape: &'a [usize],
    #[serde(flatten)]
    elements: OutputElements<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum OutputElements<'a> {
    Data(WriteData<'a>),
    Parameters { binary_data_size: usize },
}

pub fn write<O: Field>(model_name: &str, output: &O, reply: &Reply) -> Result<Response> {
    let (entries, tensors) = reflect::entries(output)?;
    let of_tensors = entries
        .iter()
        .filter(|entry| matches!(entry.content, Content::Tensor(_)));
    let tensors = Vec::from_iter(of_tensors.map(|entry| &*entry.key).zip(&tensors));
    let mut json = ResponseJson {
        model_name,
        id: reply.id.as_deref(),
        parameters: parameters(&entries)?,
        outputs: Vec::new(),
    };
    check_variants::<O>(&entries, &tensors, &json.parameters)?;
    let mut binaries = Vec::new();
    for (name, tensor, in_binary) in choose(&tensors, reply)? {
        let datatype = datatype_of(tensor.dtype()).map_err(naming("output", name))?;
        let mut elements = OutputElements::Data(WriteData(tensor));
        if in_binary {
            let bytes = to_binary(tensor).map_err(naming("output", name))?;
            elements = OutputElements::Parameters {
                binary_data_size: bytes.len(),
            };
            binaries.push(bytes);
        }
        json.outputs.push(OutputJson {
            name,
            datatype,
            shape: tensor.dims(),
            elements,
        });
    }
    let binary_size: usize = binaries.iter().map(|bytes| bytes.len()).sum();
    let mut body = Vec::with_capacity(binary_size + 128 * (1 + json.outputs.len()));
    serde_json::to_writer(&mut body, &json).map_err(text::unwritten)?;
    let headers = if binaries.is_empty() {
        vec![("content-type", "application/json".into())]
    } else {
        vec![
            ("content-type", "application/octet-stream".into()),
            (JSON_LENGTH, body.len().to_string()),
        ]
    };
    binaries
        .iter()
        .for_each(|bytes| body.extend_from_slice(bytes));
    Ok(Response { headers, body })
}

/// The outputs that were asked for, in the order of the request, and whether each is wanted in binary.
fn choose<'a>(
    tensors: &[(&'a str, &'a DynTensor)],
    reply: &'a Reply,
) -> Result<Vec<(&'a str, &'a DynTensor, bool)>> {
    let all = tensors.iter().copied();
    if reply.chosen.is_empty() {
        return Ok(all
            .map(|(name, tensor)| (name, tensor, reply.all_in_binary))
            .collect());
    }
    let by_name: HashMap<_, _> = all.collect();
    let absent = || mismatch(ErrorKind::Structure, "the model to give it", "none");
    let chosen = reply
        .chosen
        .iter()
        .map(|(name, in_binary)| match by_name.get(&**name) {
            Some(tensor) => Ok((&**name, *tensor, *in_binary)),
            None => Err(naming("output", name)(absent())),
        });
    chosen.collect()
}

/// The statics under their dotted names.
fn parameters(entries: &[Entry]) -> Result<ResponseParameters<'_>> {
    let mut parameters = BTreeMap::new();
    for Entry { key, content, .. } in entries {
        let refuse =
            |kind, expected, found| Err(naming("parameter", key)(mismatch(kind, expected, found)));
        let value = match content {
            Content::Scalar(scalar) => Static::from_tensor(scalar),
            Content::Literal(found) => {
                let expected = "a string, a bool or a number of up to 64 bits";
                return refuse(ErrorKind::Unsupported, expected, found.as_str());
            }
            _ => None,
        };
        // JSON spells an integer alike whatever its type.
        let parameter = value.map(|value| WriteStatic(StaticType::I128, value));
        if parameter.is_some_and(|parameter| parameters.insert(&**key, parameter).is_some()) {
            return refuse(ErrorKind::Structure, "one field of that name", "two");
        }
    }
    Ok(parameters)
}

/// A response has only the fields of a variant. This fails unless their names show it, as they would
/// in a request.
fn check_variants<O: Field>(
    entries: &[Entry],
    tensors: &[(&str, &DynTensor)],
    parameters: &ResponseParameters<'_>,
) -> Result<()> {
    fn variants(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
        entries
            .iter()
            .filter(|entry| matches!(entry.content, Content::Variant(_)))
    }
    if variants(entries).next().is_none() {
        return Ok(());
    }
    let parameters = serde_json::to_value(parameters).and_then(serde_json::from_value);
    let request = RequestContents {
        tensors: tensors
            .iter()
            .map(|&(name, tensor)| (name.into(), tensor.clone()))
            .collect(),
        parameters: parameters.map_err(text::unwritten)?,
    };
    let cause = match request.build::<O>() {
        Ok(read) if variants(&reflect::entries(&read)?.0).eq(variants(entries)) => return Ok(()),
        Ok(_) => "another".into(),
        Err(error) => format!("that they do not ({error})"),
    };
    let expected = "the names of a response to show the variant of each enum";
    let found = format!("{cause}; give each variant a field with a name of its own");
    Err(mismatch(ErrorKind::Structure, expected, found))
}
