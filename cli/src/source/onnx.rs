//! The inputs and outputs of an ONNX model.
//!
//! rten-onnx's own `ModelProto` would read the weights, and has no optional types or maps. So this picks the
//! few fields that it needs with that crate's decoder. Their numbers are those of `onnx.proto`.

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
    matches!(start, [0x08, 1..=32, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a, ..])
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
                1 => version = field.get_int64().map_err(damaged)?,
                7 => graph = Some(Graph::read(field.read_message(None).map_err(damaged)?, size)?),
                number => {
                    has_operators |= number == 8;
                    field.skip().map_err(damaged)?;
                }
            }
            Ok(())
        })?;
        // The decoder takes the end of a truncated file for that of each message.
        let Some(graph) = graph.filter(|_| reader.position() == size && (has_operators || version < 3))
        else {
            return Err(damaged("the file is cut short, or is something else"));
        };
        let Graph { mut inputs, outputs, initialized } = graph;
        inputs.retain(|input| version >= OVERRIDABLE_FROM || !initialized.contains(&input.name));
        let with_default = |Slot { name, kind }| match initialized.contains(&name) {
            true => Slot { name, kind: Kind::Optional(kind.into()) },
            false => Slot { name, kind },
        };
        Ok(Self { path: path.to_owned(), inputs: inputs.into_iter().map(with_default).collect(), outputs })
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
                5 => return graph.add_initializer(field.read_message(None).map_err(damaged)?, size),
                11 => &mut graph.inputs,
                12 => &mut graph.outputs,
                _ => return field.skip().map_err(damaged),
            };
            let info = Message::parse(&field.read_bytes().map_err(damaged)?)?;
            slots.push(Slot { name: info.text(1), kind: kind_of(&info.child(2)?, 0)? });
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
        visit(fields, size, |field| match field.number() {
            8 => field.read_string().map(|name| _ = self.initialized.insert(name)).map_err(damaged),
            _ => field.skip().map_err(damaged),
        })
    }
}

fn damaged(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Format, format_args!("expected an ONNX model, but {cause}"))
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
        visit(Fields::new(&mut ValueReader::from_buf(bytes), None), bytes.len() as u64, |field| {
            match field.value() {
                FieldValue::Varint(value) => message.numbers.push((field.number(), value as i64)),
                FieldValue::Len(_) => {
                    message.bytes.push((field.number(), field.read_bytes().map_err(damaged)?))
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(message)
    }

    fn number(&self, field: u64) -> Option<i64> {
        self.numbers.iter().rfind(|(number, _)| *number == field).map(|(_, value)| *value)
    }

    fn all(&self, field: u64) -> impl Iterator<Item = &[u8]> {
        self.bytes.iter().filter(move |(number, _)| *number == field).map(|(_, bytes)| &**bytes)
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
        return Err(damaged(format_args!("a type nests more than {DEEPEST} levels deep")));
    }
    let inner = |container: Message, field| kind_of(&container.child(field)?, depth + 1).map(Box::new);
    Ok(match [1, 4, 5, 9].into_iter().find(|&field| ty.has(field)) {
        Some(1) => tensor_of(&ty.child(1)?)?,
        Some(4) => Kind::Sequence(inner(ty.child(4)?, 1)?),
        Some(5) => match dtype_of(element_type(&ty.child(5)?)) {
            Some(key) => Kind::Map(key, inner(ty.child(5)?, 2)?),
            None => Kind::Other("map".into()),
        },
        Some(_) => Kind::Optional(inner(ty.child(9)?, 1)?),
        None => Kind::Other("sparse, opaque or untyped value".into()),
    })
}

fn element_type(container: &Message) -> DataType {
    DataType(container.number(1).unwrap_or(0) as i32)
}

fn tensor_of(tensor: &Message) -> Result<Kind> {
    let Some(dtype) = dtype_of(element_type(tensor)) else {
        return Ok(Kind::Other(format!("tensor of {}", element_type(tensor))));
    };
    if !tensor.has(2) {
        return Ok(Kind::Tensor(TensorSpec::new(dtype, TensorShape::unknown())));
    }
    let dims = tensor.child(2)?.all(1).map(Message::parse).collect::<Result<Vec<_>>>()?;
    let names: Vec<String> = dims.iter().map(|dim| dim.text(2)).collect();
    let axes = dims.iter().zip(&names).map(|(dim, name)| Axis::One {
        size: dim.number(1).and_then(|size| size.try_into().ok()),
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
