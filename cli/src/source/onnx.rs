//! The inputs and outputs of an ONNX model.
//!
//! rten-onnx's own `ModelProto` would read the weights, and has no optional types or maps. So this picks the
//! few fields that it needs with that crate's decoder.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use extype::reflect::Axis;
use extype::{DType, Error, ErrorKind, Result, TensorShape, TensorSpec};
use rten_onnx::onnx::DataType;
use rten_onnx::protobuf::{Field, FieldValue, Fields, OwnedValues, ReadValue, ValueReader};

/// What exporters write as the name of any free size. Two such axes need not agree.
const PLACEHOLDERS: [&str; 4] = ["", "?", "None", "-1"];

/// Of types within types.
const DEEPEST: usize = 16;

/// From this version of the format on, an input with an initializer may be given.
const OVERRIDABLE_FROM: i64 = 4;

/// The numbers of fields in `onnx.proto`, each under the name of its message.
mod number {
    pub const MODEL_IR_VERSION: u64 = 1;
    pub const MODEL_GRAPH: u64 = 7;
    pub const MODEL_OPSET_IMPORT: u64 = 8;
    pub const GRAPH_INITIALIZER: u64 = 5;
    pub const GRAPH_INPUT: u64 = 11;
    pub const GRAPH_OUTPUT: u64 = 12;
    pub const INITIALIZER_NAME: u64 = 8;
    pub const VALUE_NAME: u64 = 1;
    pub const VALUE_TYPE: u64 = 2;
    pub const TYPE_TENSOR: u64 = 1;
    pub const TYPE_SEQUENCE: u64 = 4;
    pub const TYPE_MAP: u64 = 5;
    pub const TYPE_OPTIONAL: u64 = 9;
    pub const TENSOR_ELEMENT: u64 = 1;
    pub const TENSOR_SHAPE: u64 = 2;
    pub const SEQUENCE_ELEMENT: u64 = 1;
    pub const MAP_KEY: u64 = 1;
    pub const MAP_VALUE: u64 = 2;
    pub const OPTIONAL_ELEMENT: u64 = 1;
    pub const SHAPE_DIM: u64 = 1;
    pub const DIM_VALUE: u64 = 1;
    pub const DIM_PARAM: u64 = 2;
}

pub struct Model {
    pub path: PathBuf,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
}

pub struct Slot {
    pub name: String,
    pub kind: Kind,
}

pub enum Kind {
    Tensor(TensorSpec),
    Optional(Box<Kind>),
    Sequence(Box<Kind>),
    Map(DType, Box<Kind>),
    /// One that extype cannot bind, in words.
    Other(String),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(spec) => write!(f, "{spec}"),
            Self::Optional(inner) => write!(f, "optional {inner}"),
            Self::Sequence(item) => write!(f, "sequence of {item}"),
            Self::Map(key, value) => write!(f, "map from {key} to {value}"),
            Self::Other(words) => f.write_str(words),
        }
    }
}

/// The version of the format comes first, and then a field of text or the graph.
pub fn starts_like_a_model(start: &[u8]) -> bool {
    matches!(
        start,
        [0x08, 1..=32, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a, ..]
    )
}

impl Model {
    pub fn open(path: &Path) -> Result<Self> {
        super::guarded("the file is damaged", || Self::read(path))
            .map_err(|error| error.context(path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::other)?;
        let size = file.metadata().map_err(Error::other)?.len();
        let mut reader = ValueReader::from_file(file);
        let mut version = 0;
        let mut graph = None;
        let mut has_operators = false;
        visit(Fields::new(&mut reader, None), size, |field| {
            match field.number() {
                number::MODEL_IR_VERSION => version = field.get_int64().map_err(damaged)?,
                number::MODEL_GRAPH => {
                    graph = Some(Graph::read(
                        field.read_message(None).map_err(damaged)?,
                        size,
                    )?)
                }
                other => {
                    has_operators |= other == number::MODEL_OPSET_IMPORT;
                    field.skip().map_err(damaged)?;
                }
            }
            Ok(())
        })?;
        // The decoder takes the end of a truncated file for that of each message.
        let Some(graph) =
            graph.filter(|_| reader.position() == size && (has_operators || version < 3))
        else {
            return Err(damaged("the file is cut short, or is something else"));
        };
        let Graph {
            mut inputs,
            outputs,
            initialized,
        } = graph;
        inputs.retain(|input| version >= OVERRIDABLE_FROM || !initialized.contains(&input.name));
        let with_default = |Slot { name, kind }| match initialized.contains(&name) {
            true => Slot {
                name,
                kind: Kind::Optional(kind.into()),
            },
            false => Slot { name, kind },
        };
        Ok(Self {
            path: path.to_owned(),
            inputs: inputs.into_iter().map(with_default).collect(),
            outputs,
        })
    }
}

#[derive(Default)]
struct Graph {
    inputs: Vec<Slot>,
    outputs: Vec<Slot>,
    initialized: HashSet<String>,
}

impl Graph {
    fn read(fields: Fields<'_, impl ReadValue<Types = OwnedValues>>, size: u64) -> Result<Self> {
        let mut graph = Self::default();
        visit(fields, size, |field| {
            let slots = match field.number() {
                number::GRAPH_INITIALIZER => {
                    return graph.add_initializer(field.read_message(None).map_err(damaged)?, size);
                }
                number::GRAPH_INPUT => &mut graph.inputs,
                number::GRAPH_OUTPUT => &mut graph.outputs,
                _ => return field.skip().map_err(damaged),
            };
            let info = Message::parse(&field.read_bytes().map_err(damaged)?)?;
            let kind = kind_of(&info.child(number::VALUE_TYPE)?, 0)?;
            slots.push(Slot {
                name: info.text(number::VALUE_NAME),
                kind,
            });
            Ok(())
        })?;
        // A graph may list one value as an output twice.
        for slots in [&mut graph.inputs, &mut graph.outputs] {
            let mut seen = HashSet::new();
            slots.retain(|slot| seen.insert(slot.name.clone()));
        }
        Ok(graph)
    }

    fn add_initializer(
        &mut self,
        fields: Fields<'_, impl ReadValue<Types = OwnedValues>>,
        size: u64,
    ) -> Result<()> {
        visit(fields, size, |field| {
            if field.number() != number::INITIALIZER_NAME {
                return field.skip().map_err(damaged);
            }
            self.initialized
                .insert(field.read_string().map_err(damaged)?);
            Ok(())
        })
    }
}

fn damaged(cause: impl fmt::Display) -> Error {
    Error::new(
        ErrorKind::Format,
        format_args!("expected an ONNX model, but {cause}"),
    )
}

/// The decoder allocates whatever a length asks for, so each is first held to `size`.
fn visit<R: ReadValue>(
    mut fields: Fields<'_, R>,
    size: u64,
    mut each: impl FnMut(&mut Field<'_, R>) -> Result<()>,
) -> Result<()> {
    while let Some(mut field) = fields.next().map_err(damaged)? {
        if matches!(field.value(), FieldValue::Len(len) if len > size) {
            return Err(damaged("the file is cut short, or is something else"));
        }
        each(&mut field)?;
    }
    Ok(())
}

/// A small message, with its fields by number.
#[derive(Default)]
struct Message {
    numbers: Vec<(u64, i64)>,
    bytes: Vec<(u64, Vec<u8>)>,
}

impl Message {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let mut message = Self::default();
        visit(
            Fields::new(&mut ValueReader::from_buf(bytes), None),
            bytes.len() as u64,
            |field| {
                match field.value() {
                    FieldValue::Varint(value) => {
                        message.numbers.push((field.number(), value as i64))
                    }
                    FieldValue::Len(_) => message
                        .bytes
                        .push((field.number(), field.read_bytes().map_err(damaged)?)),
                    _ => {}
                }
                Ok(())
            },
        )?;
        Ok(message)
    }

    fn number(&self, field: u64) -> Option<i64> {
        self.numbers
            .iter()
            .rfind(|(number, _)| *number == field)
            .map(|(_, value)| *value)
    }

    fn data_type(&self, field: u64) -> DataType {
        DataType(self.number(field).unwrap_or(0) as i32)
    }

    fn all(&self, field: u64) -> impl Iterator<Item = &[u8]> {
        self.bytes
            .iter()
            .filter(move |(number, _)| *number == field)
            .map(|(_, bytes)| &**bytes)
    }

    fn has(&self, field: u64) -> bool {
        self.all(field).next().is_some()
    }

    fn text(&self, field: u64) -> String {
        String::from_utf8_lossy(self.all(field).last().unwrap_or_default()).into_owned()
    }

    fn child(&self, field: u64) -> Result<Self> {
        Self::parse(self.all(field).last().unwrap_or_default())
    }
}

/// From a `TypeProto`.
fn kind_of(ty: &Message, depth: usize) -> Result<Kind> {
    if depth > DEEPEST {
        return Err(damaged(format_args!(
            "a type nests more than {DEEPEST} levels deep"
        )));
    }
    let inner =
        |container: Message, field| kind_of(&container.child(field)?, depth + 1).map(Box::new);
    Ok(if ty.has(number::TYPE_TENSOR) {
        tensor_of(&ty.child(number::TYPE_TENSOR)?)?
    } else if ty.has(number::TYPE_SEQUENCE) {
        Kind::Sequence(inner(
            ty.child(number::TYPE_SEQUENCE)?,
            number::SEQUENCE_ELEMENT,
        )?)
    } else if ty.has(number::TYPE_MAP) {
        let map = ty.child(number::TYPE_MAP)?;
        match dtype_of(map.data_type(number::MAP_KEY)) {
            Some(key) => Kind::Map(key, inner(map, number::MAP_VALUE)?),
            None => Kind::Other("map".into()),
        }
    } else if ty.has(number::TYPE_OPTIONAL) {
        Kind::Optional(inner(
            ty.child(number::TYPE_OPTIONAL)?,
            number::OPTIONAL_ELEMENT,
        )?)
    } else {
        Kind::Other("sparse, opaque or untyped value".into())
    })
}

fn tensor_of(tensor: &Message) -> Result<Kind> {
    let element = tensor.data_type(number::TENSOR_ELEMENT);
    let Some(dtype) = dtype_of(element) else {
        return Ok(Kind::Other(format!("tensor of {element}")));
    };
    if !tensor.has(number::TENSOR_SHAPE) {
        return Ok(Kind::Tensor(TensorSpec::new(dtype, TensorShape::unknown())));
    }
    let shape = tensor.child(number::TENSOR_SHAPE)?;
    let dims = shape
        .all(number::SHAPE_DIM)
        .map(Message::parse)
        .collect::<Result<Vec<_>>>()?;
    let names: Vec<String> = dims.iter().map(|dim| dim.text(number::DIM_PARAM)).collect();
    let axes = dims.iter().zip(&names).map(|(dim, name)| Axis::One {
        size: dim
            .number(number::DIM_VALUE)
            .and_then(|size| size.try_into().ok()),
        name: Some(name.as_str()).filter(|name| !PLACEHOLDERS.contains(name)),
    });
    Ok(Kind::Tensor(TensorSpec::new(dtype, Axis::join(axes)?)))
}

fn dtype_of(element: DataType) -> Option<DType> {
    Some(match element {
        DataType::BOOL => DType::Bool,
        DataType::INT8 => DType::I8,
        DataType::INT16 => DType::I16,
        DataType::INT32 => DType::I32,
        DataType::INT64 => DType::I64,
        DataType::UINT8 => DType::U8,
        DataType::UINT16 => DType::U16,
        DataType::UINT32 => DType::U32,
        DataType::UINT64 => DType::U64,
        DataType::FLOAT16 => DType::F16,
        DataType::BFLOAT16 => DType::BF16,
        DataType::FLOAT => DType::F32,
        DataType::DOUBLE => DType::F64,
        DataType::COMPLEX64 => DType::C64,
        DataType::COMPLEX128 => DType::C128,
        DataType::FLOAT8E4M3FN => DType::F8E4M3,
        DataType::FLOAT8E5M2 => DType::F8E5M2,
        DataType::STRING => DType::String,
        _ => return None,
    })
}
