//! A value as the body of a response.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use extype::reflect::{Static, StaticType, Value, ValueView};
use extype::{DynTensor, ErrorKind, Result};
use serde::Serialize;

use super::super::form::statics::WriteStatic;
use super::super::form::tensor::write::Arrays;
use super::super::form::trail::{Trail, mismatch};
use super::super::json::text;
use super::{JSON_LENGTH, Reply, binary, datatype, dotted, naming};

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
struct Envelope<'a> {
    model_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, WriteStatic<'a>>,
    outputs: Vec<Output<'a>>,
}

#[derive(Serialize)]
struct Output<'a> {
    name: &'a str,
    datatype: &'static str,
    shape: &'a [usize],
    #[serde(flatten)]
    elements: Elements<'a>,
}

#[derive(Serialize)]
enum Elements<'a> {
    #[serde(rename = "data")]
    Json(Flat<'a>),
    #[serde(rename = "parameters")]
    Binary { binary_data_size: usize },
}

struct Flat<'a>(&'a DynTensor);

impl Serialize for Flat<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Arrays {
            tensor: self.0,
            dims: &[self.0.len()],
        }
        .serialize(to)
    }
}

pub fn write(
    model: &str,
    tensors: &[(String, DynTensor)],
    value: Value<'_>,
    reply: &Reply,
) -> Result<Response> {
    let mut outputs = Vec::new();
    let mut binaries = Vec::new();
    for (name, tensor, in_binary) in choose(tensors, reply)? {
        let datatype = datatype::name(tensor.dtype()).map_err(naming("output", name))?;
        let mut elements = Elements::Json(Flat(tensor));
        if in_binary {
            let bytes = binary::write(tensor).map_err(naming("output", name))?;
            elements = Elements::Binary {
                binary_data_size: bytes.len(),
            };
            binaries.push(bytes);
        }
        outputs.push(Output {
            name,
            datatype,
            shape: tensor.dims(),
            elements,
        });
    }
    let trail = Trail::default();
    let mut parameters = Parameters {
        found: BTreeMap::new(),
        trail: &trail,
    };
    parameters.gather("", value)?;
    let id = reply.id.as_deref();
    let envelope = Envelope {
        model_name: model,
        id,
        parameters: parameters.found,
        outputs,
    };
    let json = serde_json::to_vec(&envelope).map_err(text::unwritten)?;
    Ok(assemble(json, &binaries))
}

/// The outputs that were asked for, in the order of the request, and whether each is wanted in binary.
fn choose<'a>(
    tensors: &'a [(String, DynTensor)],
    reply: &'a Reply,
) -> Result<Vec<(&'a str, &'a DynTensor, bool)>> {
    let all = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor));
    if reply.chosen.is_empty() {
        return Ok(all
            .map(|(name, tensor)| (name, tensor, reply.all_in_binary))
            .collect());
    }
    let by_name: HashMap<_, _> = all.collect();
    let mut chosen = Vec::new();
    for (name, in_binary) in &reply.chosen {
        let absent = || {
            naming("output", name)(mismatch(
                ErrorKind::Structure,
                "the model to give it",
                "none",
            ))
        };
        chosen.push((
            name.as_str(),
            *by_name.get(name.as_str()).ok_or_else(absent)?,
            *in_binary,
        ));
    }
    Ok(chosen)
}

fn assemble(mut body: Vec<u8>, binaries: &[Cow<'_, [u8]>]) -> Response {
    if binaries.is_empty() {
        return Response {
            headers: vec![("content-type", "application/json".into())],
            body,
        };
    }
    let headers = vec![
        ("content-type", "application/octet-stream".into()),
        (JSON_LENGTH, body.len().to_string()),
    ];
    body.reserve_exact(binaries.iter().map(|bytes| bytes.len()).sum());
    binaries
        .iter()
        .for_each(|bytes| body.extend_from_slice(bytes));
    Response { headers, body }
}

/// The statics of a value, under their dotted names.
struct Parameters<'a> {
    found: BTreeMap<String, WriteStatic<'a>>,
    trail: &'a Trail,
}

impl<'a> Parameters<'a> {
    fn gather(&mut self, name: &str, value: Value<'a>) -> Result<()> {
        match value.view() {
            ValueView::Leaf(_) | ValueView::Optional(None) => Ok(()),
            ValueView::Static(_, Static::Unit | Static::Opaque { is_default: true }) => Ok(()),
            ValueView::Static(ty, value) if ty != StaticType::Opaque => self.add(name, ty, value),
            ValueView::Record { variant, fields }
                if variant.record().is_enum() && fields.is_empty() =>
            {
                self.add(name, StaticType::String, Static::Str(variant.name()))
            }
            ValueView::Record { variant, fields } => {
                variant
                    .members()
                    .zip(fields)
                    .try_for_each(|(member, field)| match member.key() {
                        Some(key) => self.gather(&dotted(name, key), field),
                        None => self.gather(name, field),
                    })
            }
            ValueView::Sequence(items) => items
                .into_iter()
                .enumerate()
                .try_for_each(|(index, item)| self.gather(&dotted(name, index), item)),
            ValueView::Map(entries) => entries
                .into_iter()
                .try_for_each(|(key, value)| self.gather(&dotted(name, key), value)),
            ValueView::Optional(Some(inner)) => self.gather(name, inner),
            _ => {
                let found = format!("{value:?}");
                Err(naming("parameter", name)(mismatch(
                    ErrorKind::Unsupported,
                    "a string, a number or a bool",
                    found,
                )))
            }
        }
    }

    fn add(&mut self, name: &str, ty: StaticType, value: Static<'a>) -> Result<()> {
        if self
            .found
            .insert(
                name.into(),
                WriteStatic {
                    ty,
                    value,
                    trail: self.trail,
                },
            )
            .is_none()
        {
            return Ok(());
        }
        Err(naming("parameter", name)(mismatch(
            ErrorKind::Structure,
            "one field of that name",
            "two",
        )))
    }
}
