//! What an object of a pickle stands for. Only the calls that are named here are understood.

use extype::{DType, DynTensor, Element, MAX_RANK, Result, Tensor};

use super::super::arrays::malformed;
use super::pickle::{ObjectId, Pickle, PickleObject};
use super::view::{ElementType, StorageView};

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

/// A tensor can be wrapped for its device, for its attributes, and as a parameter.
const MOST_WRAPPERS: usize = 4;

pub(super) enum ObjectMeaning<'a> {
    None,
    /// A tensor of rank 0.
    Scalar(DynTensor),
    Text(&'a str),
    Sequence(&'a [ObjectId]),
    /// Keys and values in turn.
    Dict(Vec<ObjectId>),
    Tensor(&'a str, StorageView),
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

fn number<'a>(element: impl Element) -> ObjectMeaning<'a> {
    ObjectMeaning::Scalar(Tensor::scalar(element).into())
}

fn unknown<'a>(what: impl Into<String>) -> Result<ObjectMeaning<'a>> {
    Ok(ObjectMeaning::Unknown(what.into()))
}

impl Pickle {
    pub(super) fn meaning(&self, id: ObjectId) -> Result<ObjectMeaning<'_>> {
        Ok(match self.get(id) {
            PickleObject::None => ObjectMeaning::None,
            PickleObject::Bool(flag) => number(*flag),
            PickleObject::Int(value) => number(*value),
            PickleObject::Unsigned(value) => number(*value),
            PickleObject::Float(value) => number(*value),
            PickleObject::Text(text) => ObjectMeaning::Text(text),
            PickleObject::Sequence(items) => ObjectMeaning::Sequence(items),
            PickleObject::Dict(items) => ObjectMeaning::Dict(items.clone()),
            PickleObject::Global(name) => {
                match name
                    .strip_prefix("torch.")
                    .filter(|name| name.parse::<DType>().is_ok())
                {
                    Some(dtype) => ObjectMeaning::Text(dtype),
                    None => ObjectMeaning::Unknown(format!("the Python name `{name:.80}`")),
                }
            }
            PickleObject::Call {
                function,
                arguments,
                items,
                ..
            } => self.call(*function, *arguments, items)?,
            PickleObject::Persistent(_) => ObjectMeaning::Unknown("a bare storage".into()),
            PickleObject::ShortBytes(_) => ObjectMeaning::Unknown("bytes".into()),
            PickleObject::Other(what) => ObjectMeaning::Unknown((*what).into()),
        })
    }

    fn call(
        &self,
        function: ObjectId,
        arguments: ObjectId,
        items: &[ObjectId],
    ) -> Result<ObjectMeaning<'_>> {
        let initial = match (
            self.global(function),
            self.sequence(arguments).unwrap_or_default(),
        ) {
            (Some("torch.Size"), &[sizes]) => {
                return Ok(ObjectMeaning::Sequence(
                    self.sequence(sizes).unwrap_or_default(),
                ));
            }
            (
                Some("numpy.core.multiarray.scalar" | "numpy._core.multiarray.scalar"),
                &[dtype, bytes],
            ) => {
                let unknown = || {
                    ObjectMeaning::Unknown(
                        "a NumPy scalar that is no number or short string".into(),
                    )
                };
                return Ok(self
                    .numpy_scalar(dtype, bytes)
                    .map_or_else(unknown, ObjectMeaning::Scalar));
            }
            (Some("collections.OrderedDict" | "collections.Counter"), [])
            | (Some("collections.defaultdict"), _) => Vec::new(),
            (Some("collections.OrderedDict" | "collections.Counter"), &[initial]) => self
                .pairs(initial)
                .ok_or_else(|| malformed("expected the items of a dict, found another object"))?,
            _ => return self.tensor(function, arguments),
        };
        Ok(ObjectMeaning::Dict([&initial, items].concat()))
    }

    /// The keys and values of a dict, or of a list of pairs, as Python 2 gave them to an
    /// `OrderedDict`.
    fn pairs(&self, id: ObjectId) -> Option<Vec<ObjectId>> {
        if let PickleObject::Dict(items) = self.get(id) {
            return Some(items.clone());
        }
        let pairs = self
            .sequence(id)?
            .iter()
            .map(|&pair| self.sequence(pair).filter(|pair| pair.len() == 2));
        Some(pairs.collect::<Option<Vec<_>>>()?.concat())
    }

    fn tensor(&self, mut function: ObjectId, mut arguments: ObjectId) -> Result<ObjectMeaning<'_>> {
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
                    | "torch._utils._rebuild_parameter_with_state"
                    | "torch._utils._rebuild_device_tensor_from_cpu_tensor",
                    &[data, ..],
                ) => {
                    let PickleObject::Call {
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

    fn view(
        &self,
        arguments: &[ObjectId],
        dtype: Option<ObjectId>,
        flags: Option<&ObjectId>,
    ) -> Result<ObjectMeaning<'_>> {
        let parts = arguments
            .first_chunk()
            .and_then(|&[storage, offset, dims, strides]| {
                let PickleObject::Persistent(name) = self.get(storage) else {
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
        // PyTorch can put off a conjugation or a negation, and the storage then has the old
        // elements.
        if flags.is_some_and(
            |&flags| matches!(self.get(flags), PickleObject::Dict(items) if !items.is_empty()),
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
        Ok(ObjectMeaning::Tensor(
            storage.key,
            StorageView {
                element,
                offset,
                dims,
                strides,
                storage_size,
            },
        ))
    }

    /// `name` is what a persistent object holds.
    pub(super) fn storage(&self, name: ObjectId) -> Option<StorageName<'_>> {
        // The format before PyTorch 1.6 ends in `None`, for a storage that is no part of another.
        let &[kind, class, key, _device, count, ref rest @ ..] = self.sequence(name)? else {
            return None;
        };
        let is_whole = rest
            .first()
            .is_none_or(|&id| matches!(self.get(id), PickleObject::None));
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

    pub(super) fn global(&self, id: ObjectId) -> Option<&str> {
        if let PickleObject::Global(name) = self.get(id) {
            Some(name)
        } else {
            None
        }
    }

    pub(super) fn text(&self, id: ObjectId) -> Option<&str> {
        if let PickleObject::Text(text) = self.get(id) {
            Some(text)
        } else {
            None
        }
    }

    pub(super) fn sequence(&self, id: ObjectId) -> Option<&[ObjectId]> {
        if let PickleObject::Sequence(items) = self.get(id) {
            Some(items)
        } else {
            None
        }
    }

    fn size(&self, id: ObjectId) -> Option<usize> {
        if let PickleObject::Int(size) = self.get(id) {
            usize::try_from(*size).ok()
        } else {
            None
        }
    }

    fn sizes(&self, id: ObjectId) -> Option<Vec<usize>> {
        self.sequence(id)
            .filter(|sizes| sizes.len() <= MAX_RANK)?
            .iter()
            .map(|&size| self.size(size))
            .collect()
    }
}
