//! What an object of a pickle stands for. Only the calls that are named here are understood.

use extype::{DType, DynTensor, Element, MAX_RANK, Result, Tensor};

use super::super::arrays::malformed;
use super::pickle::{Id, Object, Pickle};
use super::view::{ElementType, View};

/// Each class of storage, with the width of its elements. Those without a dtype are quantised.
const STORAGE_CLASSES: [(&str, usize, Option<DType>); 18] = [
    ("UntypedStorage", 1, Some(DType::U8)),
    ("BoolStorage", 1, Some(DType::Bool)),
    ("ByteStorage", 1, Some(DType::U8)),
    ("CharStorage", 1, Some(DType::I8)),
    ("ShortStorage", 2, Some(DType::I16)),
    ("IntStorage", 4, Some(DType::I32)),
    ("LongStorage", 8, Some(DType::I64)),
    ("HalfStorage", 2, Some(DType::F16)),
    ("BFloat16Storage", 2, Some(DType::BF16)),
    ("FloatStorage", 4, Some(DType::F32)),
    ("DoubleStorage", 8, Some(DType::F64)),
    ("ComplexFloatStorage", 8, Some(DType::C64)),
    ("ComplexDoubleStorage", 16, Some(DType::C128)),
    ("QInt8Storage", 1, None),
    ("QUInt8Storage", 1, None),
    ("QUInt4x2Storage", 1, None),
    ("QUInt2x4Storage", 1, None),
    ("QInt32Storage", 4, None),
];

/// A parameter wraps a tensor, and one with attributes wraps that.
const MOST_WRAPPERS: usize = 3;

pub(super) enum Meaning<'a> {
    None,
    Number(DynTensor),
    Text(&'a str),
    Sequence(&'a [Id]),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Tensor(&'a str, View),
    /// In words that can follow "found".
    Unknown(String),
}

/// A storage, as a pickle names it.
pub(super) struct StorageName<'a> {
    pub(super) key: &'a str,
    pub(super) dtype: Option<DType>,
    /// Of one element.
    pub(super) width: usize,
    pub(super) count: u64,
}

fn number<'a>(element: impl Element) -> Meaning<'a> {
    Meaning::Number(Tensor::scalar(element).into())
}

fn unknown<'a>(what: impl Into<String>) -> Result<Meaning<'a>> {
    Ok(Meaning::Unknown(what.into()))
}

impl Pickle {
    pub(super) fn meaning(&self, id: Id) -> Result<Meaning<'_>> {
        Ok(match self.get(id) {
            Object::None => Meaning::None,
            Object::Bool(flag) => number(*flag),
            Object::Int(value) => number(*value),
            Object::Unsigned(value) => number(*value),
            Object::Float(value) => number(*value),
            Object::Text(text) => Meaning::Text(text),
            Object::Sequence(items) => Meaning::Sequence(items),
            Object::Dict(items) => Meaning::Dict(items.clone()),
            Object::Global(name) => {
                match name
                    .strip_prefix("torch.")
                    .filter(|name| name.parse::<DType>().is_ok())
                {
                    Some(dtype) => Meaning::Text(dtype),
                    None => Meaning::Unknown(format!("the Python name `{name:.80}`")),
                }
            }
            Object::Call {
                function,
                arguments,
                items,
            } => self.call(*function, *arguments, items)?,
            Object::Persistent(_) => Meaning::Unknown("a bare storage".into()),
            Object::Other(what) => Meaning::Unknown((*what).into()),
        })
    }

    fn call(&self, function: Id, arguments: Id, items: &[Id]) -> Result<Meaning<'_>> {
        let initial = match (
            self.global(function),
            self.sequence(arguments).unwrap_or_default(),
        ) {
            (Some("torch.Size"), &[sizes]) => {
                return Ok(Meaning::Sequence(self.sequence(sizes).unwrap_or_default()));
            }
            (Some("collections.OrderedDict" | "collections.Counter"), [])
            | (Some("collections.defaultdict"), _) => Vec::new(),
            (Some("collections.OrderedDict" | "collections.Counter"), &[initial]) => self
                .pairs(initial)
                .ok_or_else(|| malformed("expected the items of a dict, found another object"))?,
            _ => return self.tensor(function, arguments),
        };
        Ok(Meaning::Dict([&initial, items].concat()))
    }

    /// The keys and values of a dict, or of a list of pairs, as Python 2 gave them to an `OrderedDict`.
    fn pairs(&self, id: Id) -> Option<Vec<Id>> {
        if let Object::Dict(items) = self.get(id) {
            return Some(items.clone());
        }
        let pairs = self
            .sequence(id)?
            .iter()
            .map(|&pair| self.sequence(pair).filter(|pair| pair.len() == 2));
        Some(pairs.collect::<Option<Vec<_>>>()?.concat())
    }

    fn tensor(&self, mut function: Id, mut arguments: Id) -> Result<Meaning<'_>> {
        for _ in 0..MOST_WRAPPERS {
            let Some(name) = self.global(function) else {
                break;
            };
            let given = self.sequence(arguments).unwrap_or_default();
            (function, arguments) = match (name, given) {
                ("torch._utils._rebuild_tensor" | "torch._utils._rebuild_tensor_v2", _) => {
                    return self.view(given, None, given.get(6));
                }
                ("torch._utils._rebuild_tensor_v3", &[_, _, _, _, _, _, dtype, ..]) => {
                    return self.view(given, Some(dtype), given.get(7));
                }
                (
                    "torch._utils._rebuild_parameter"
                    | "torch._utils._rebuild_parameter_with_state",
                    &[data, ..],
                ) => {
                    let Object::Call {
                        function,
                        arguments,
                        ..
                    } = self.get(data)
                    else {
                        break;
                    };
                    (*function, *arguments)
                }
                ("torch._tensor._rebuild_from_type_v2", &[inner, class, inner_arguments, _]) => {
                    match self.global(class).unwrap_or_default() {
                        "torch.Tensor" => (inner, inner_arguments),
                        // A subclass may give its elements another meaning.
                        other => return unknown(format!("a tensor of the class `{other:.80}`")),
                    }
                }
                ("torch._utils._rebuild_sparse_tensor", _) => {
                    return unknown("a sparse tensor; save its `.to_dense()`");
                }
                ("torch._utils._rebuild_qtensor", _) => {
                    return unknown("a quantised tensor; save its `.dequantize()`");
                }
                ("torch._utils._rebuild_meta_tensor_no_storage", _) => {
                    return unknown("a meta tensor, which has no data");
                }
                _ => {
                    return unknown(format!(
                        "an object of `{name:.80}`, whose code is never run"
                    ));
                }
            };
        }
        unknown("an object whose code is never run")
    }

    fn view(&self, arguments: &[Id], dtype: Option<Id>, flags: Option<&Id>) -> Result<Meaning<'_>> {
        let parts = arguments
            .first_chunk()
            .and_then(|&[storage, offset, dims, strides]| {
                let Object::Persistent(name) = self.get(storage) else {
                    return None;
                };
                let layout = self
                    .sizes(dims)
                    .zip(self.sizes(strides))
                    .filter(|(dims, strides)| dims.len() == strides.len());
                Some((self.storage(*name)?, self.size(offset)?, layout?))
            });
        let Some((storage, offset, (dims, strides))) = parts else {
            return Err(malformed(format_args!(
                "expected a storage, an offset, and up to {MAX_RANK} sizes with their strides, found something else"
            )));
        };
        // PyTorch can put off a conjugation or a negation, and the storage then has the old elements.
        if flags.is_some_and(
            |&flags| matches!(self.get(flags), Object::Dict(items) if !items.is_empty()),
        ) {
            return unknown("a lazy view; save its `.resolve_conj().resolve_neg()`");
        }
        let name = dtype.map(|dtype| self.global(dtype).unwrap_or_default());
        let Some(element) = name.map_or(storage.dtype.map(ElementType::Plain), ElementType::named)
        else {
            return unknown(format!(
                "a tensor of the dtype `{:.80}`",
                name.unwrap_or("quantised")
            ));
        };
        let storage_size = storage.count.saturating_mul(storage.width as u64);
        Ok(Meaning::Tensor(
            storage.key,
            View {
                element,
                offset,
                dims,
                strides,
                storage_size,
            },
        ))
    }

    /// `name` is what a persistent object holds.
    pub(super) fn storage(&self, name: Id) -> Option<StorageName<'_>> {
        // The format before PyTorch 1.6 ends in `None`, for a storage that is no part of another.
        let &[kind, class, key, _device, count, ref rest @ ..] = self.sequence(name)? else {
            return None;
        };
        let is_whole = rest
            .first()
            .is_none_or(|&id| matches!(self.get(id), Object::None));
        let (_, class) = self
            .global(class)?
            .strip_prefix("torch")?
            .rsplit_once('.')?;
        let &(_, width, dtype) = STORAGE_CLASSES.iter().find(|(known, ..)| *known == class)?;
        let storage = StorageName {
            key: self.text(key)?,
            dtype,
            width,
            count: self.size(count)? as u64,
        };
        (is_whole && self.text(kind)? == "storage").then_some(storage)
    }

    fn global(&self, id: Id) -> Option<&str> {
        if let Object::Global(name) = self.get(id) {
            Some(name)
        } else {
            None
        }
    }

    pub(super) fn text(&self, id: Id) -> Option<&str> {
        if let Object::Text(text) = self.get(id) {
            Some(text)
        } else {
            None
        }
    }

    pub(super) fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Object::Sequence(items) = self.get(id) {
            Some(items)
        } else {
            None
        }
    }

    fn size(&self, id: Id) -> Option<usize> {
        if let Object::Int(size) = self.get(id) {
            usize::try_from(*size).ok()
        } else {
            None
        }
    }

    fn sizes(&self, id: Id) -> Option<Vec<usize>> {
        self.sequence(id)
            .filter(|sizes| sizes.len() <= MAX_RANK)?
            .iter()
            .map(|&size| self.size(size))
            .collect()
    }
}
