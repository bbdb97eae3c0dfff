//! The inputs and outputs of an ONNX model.
//!
//! rten-onnx's own `ModelProto` would read the weights, and has no optional types or maps. So this picks the
//! few fields that it needs.

mod message;

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use extype::reflect::Axis;
use extype::{DType, Error, Result, TensorShape, TensorSpec};
use rten_onnx::onnx::DataType;

use self::message::{Message, MessageFile, cut_short, damaged};

/// What exporters write as the name of any free size. Two such axes need not agree.
const PLACEHOLDERS: [&str; 4] = ["", "?", "None", "-1"];

/// Of types within types, and of graphs within graphs.
const DEEPEST: usize = 16;

/// From this version of the format on, an input with an initializer may be given.
const OVERRIDABLE_FROM: i64 = 4;

/// The numbers of fields in `onnx.proto`, each under the name of its message.
mod number {
    pub const MODEL_IR_VERSION: u64 = 1;
    pub const MODEL_GRAPH: u64 = 7;
    pub const MODEL_OPSET_IMPORT: u64 = 8;
    pub const GRAPH_NODE: u64 = 1;
    pub const GRAPH_INITIALIZER: u64 = 5;
    pub const GRAPH_INPUT: u64 = 11;
    pub const GRAPH_OUTPUT: u64 = 12;
    pub const NODE_INPUT: u64 = 1;
    pub const NODE_OUTPUT: u64 = 2;
    pub const NODE_OPERATOR: u64 = 4;
    pub const NODE_ATTRIBUTE: u64 = 5;
    pub const ATTRIBUTE_TENSOR: u64 = 5;
    pub const ATTRIBUTE_GRAPH: u64 = 6;
    pub const INITIALIZER_DIMS: u64 = 1;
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
    /// The values for which some branch gives a constant without elements, as a merged decoder does
    /// for the part of its cache that has not changed.
    pub may_be_empty: HashSet<String>,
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
        Self::read(path).map_err(|error| error.context(path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::other)?;
        let size = file.metadata().map_err(Error::other)?.len();
        let file = MessageFile::new(BufReader::new(file));
        let model = Message::at(&file, 0..size)?;
        let version = model.integer(number::MODEL_IR_VERSION).unwrap_or(0);
        // A file that is cut between two fields is still a message.
        let has_operators = model.has(number::MODEL_OPSET_IMPORT) || version < 3;
        if !model.has(number::MODEL_GRAPH) || !has_operators {
            return Err(cut_short());
        }
        let graph = model.child(number::MODEL_GRAPH)?;
        let initializers = graph.children(number::GRAPH_INITIALIZER);
        let initialized: HashSet<String> = initializers
            .map(|tensor| tensor?.text(number::INITIALIZER_NAME))
            .collect::<Result<_>>()?;
        let mut inputs = Vec::new();
        for Slot { name, mut kind } in slots(&graph, number::GRAPH_INPUT)? {
            if initialized.contains(&name) {
                if version < OVERRIDABLE_FROM {
                    continue;
                }
                kind = Kind::Optional(kind.into());
            }
            inputs.push(Slot { name, kind });
        }
        let mut may_be_empty = HashSet::new();
        find_empty_values(&graph, &mut may_be_empty, 0)?;
        Ok(Self {
            path: path.to_owned(),
            inputs,
            outputs: slots(&graph, number::GRAPH_OUTPUT)?,
            may_be_empty,
        })
    }
}

fn slots(graph: &Message<'_>, field: u64) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    let mut seen = HashSet::new();
    for value in graph.children(field) {
        let value = value?;
        let name = value.text(number::VALUE_NAME)?;
        // A graph may list one value as an output twice.
        if seen.insert(name.clone()) {
            let kind = kind_of(&value.child(number::VALUE_TYPE)?, 0)?;
            slots.push(Slot { name, kind });
        }
    }
    Ok(slots)
}

/// Adds the names of the constants without elements, and of the values that they may become unchanged.
/// One pass finds them all, since a graph lists each node after those that it needs.
fn find_empty_values(graph: &Message<'_>, empty: &mut HashSet<String>, depth: usize) -> Result<()> {
    for tensor in graph.children(number::GRAPH_INITIALIZER) {
        let tensor = tensor?;
        if has_no_elements(&tensor)? {
            empty.insert(tensor.text(number::INITIALIZER_NAME)?);
        }
    }
    for node in graph.children(number::GRAPH_NODE) {
        let node = node?;
        let mut sources = Vec::new();
        match &*node.text(number::NODE_OPERATOR)? {
            "Constant" => {
                let value = node.child(number::NODE_ATTRIBUTE)?;
                if has_no_elements(&value.child(number::ATTRIBUTE_TENSOR)?)? {
                    empty.insert(node.text(number::NODE_OUTPUT)?);
                }
            }
            "Identity" | "Cast" => sources.push(node.texts(number::NODE_INPUT)?),
            "If" if depth < DEEPEST => {
                for attribute in node.children(number::NODE_ATTRIBUTE) {
                    let branch = attribute?.child(number::ATTRIBUTE_GRAPH)?;
                    find_empty_values(&branch, empty, depth + 1)?;
                    let results = branch.children(number::GRAPH_OUTPUT);
                    let names = results.map(|value| value?.text(number::VALUE_NAME));
                    sources.push(names.collect::<Result<_>>()?);
                }
            }
            _ => {}
        }
        for sources in sources {
            for (source, output) in sources.iter().zip(node.texts(number::NODE_OUTPUT)?) {
                if empty.contains(source) {
                    empty.insert(output);
                }
            }
        }
    }
    Ok(())
}

fn has_no_elements(tensor: &Message<'_>) -> Result<bool> {
    // Where the sizes are packed as bytes, only a 0 has a zero byte.
    let is_in_packed = tensor.text(number::INITIALIZER_DIMS)?.contains('\0');
    Ok(is_in_packed
        || tensor
            .integers(number::INITIALIZER_DIMS)
            .any(|size| size == 0))
}

fn data_type(message: &Message<'_>, field: u64) -> DataType {
    DataType(message.integer(field).unwrap_or(0) as i32)
}

/// From a `TypeProto`.
fn kind_of(ty: &Message<'_>, depth: usize) -> Result<Kind> {
    if depth > DEEPEST {
        return Err(damaged(format_args!(
            "a type nests more than {DEEPEST} levels deep"
        )));
    }
    let inner =
        |container: Message<'_>, field| kind_of(&container.child(field)?, depth + 1).map(Box::new);
    Ok(if ty.has(number::TYPE_TENSOR) {
        tensor_of(&ty.child(number::TYPE_TENSOR)?)?
    } else if ty.has(number::TYPE_SEQUENCE) {
        Kind::Sequence(inner(
            ty.child(number::TYPE_SEQUENCE)?,
            number::SEQUENCE_ELEMENT,
        )?)
    } else if ty.has(number::TYPE_MAP) {
        let map = ty.child(number::TYPE_MAP)?;
        match dtype_of(data_type(&map, number::MAP_KEY)) {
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

fn tensor_of(tensor: &Message<'_>) -> Result<Kind> {
    let element = data_type(tensor, number::TENSOR_ELEMENT);
    let Some(dtype) = dtype_of(element) else {
        return Ok(Kind::Other(format!("tensor of {element}")));
    };
    if !tensor.has(number::TENSOR_SHAPE) {
        return Ok(Kind::Tensor(TensorSpec::new(dtype, TensorShape::unknown())));
    }
    let shape = tensor.child(number::TENSOR_SHAPE)?;
    let dims = shape
        .children(number::SHAPE_DIM)
        .collect::<Result<Vec<_>>>()?;
    let names: Vec<String> = dims
        .iter()
        .map(|dim| dim.text(number::DIM_PARAM))
        .collect::<Result<_>>()?;
    let axes = dims.iter().zip(&names).map(|(dim, name)| Axis::One {
        size: dim
            .integer(number::DIM_VALUE)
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
