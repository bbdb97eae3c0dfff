//! A file is a run of words, each a length and that many bytes. The type says what comes next.
//! Nothing here checks a shape: `Draft::build` does.

use std::fmt::Display;
use std::str::FromStr;

use extype::reflect::{Axis, Draft, Static, Type, TypeView, Value, ValueView};
use extype::{DType, DynTensor, Error, Field, Result, Tensor};

pub fn to_bytes<T: Field>(value: &T) -> Result<Vec<u8>> {
    let mut out = Writer(Vec::new());
    out.value(Value::checked(value)?).map(|()| out.0)
}

pub fn from_bytes<T: Field>(bytes: &[u8]) -> Result<T> {
    let mut input = Reader(bytes);
    let draft = input.draft(Type::of::<T>(), 0)?;
    if input.0.is_empty() {
        draft.build()
    } else {
        Err(Error::other("bytes follow the value"))
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn word(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.extend(
            u32::try_from(bytes.len())
                .map_err(Error::other)?
                .to_le_bytes(),
        );
        self.0.extend(bytes);
        Ok(())
    }

    fn text(&mut self, text: impl Display) -> Result<()> {
        self.word(text.to_string().as_bytes())
    }

    fn list<T>(&mut self, items: Vec<T>, write: impl Fn(&mut Self, T) -> Result<()>) -> Result<()> {
        self.text(items.len())?;
        items.into_iter().try_for_each(|item| write(self, item))
    }

    fn value(&mut self, value: Value<'_>) -> Result<()> {
        match value.view() {
            ValueView::Leaf(_) => self.list(value.tensors()?, Self::tensor),
            ValueView::Static(_, found) if found != (Static::Opaque { is_default: false }) => {
                self.text(found)
            }
            ValueView::Shape(shape) => self.list(Axis::list(shape), Self::axis),
            ValueView::Record { variant, fields } => {
                self.text(variant.index())?;
                let mut fields = variant.members().zip(fields);
                fields.try_for_each(|(member, field)| {
                    self.value(field).map_err(|error| member.locate(error))
                })
            }
            ValueView::Sequence(items) => self.list(items, Self::value),
            ValueView::Map(entries) => self.list(entries, |out, (key, value)| {
                out.text(key).and(out.value(value))
            }),
            ValueView::Optional(None) => self.text(false),
            ValueView::Optional(Some(inner)) => self.text(true).and(self.value(inner)),
            _ => Err(Error::other(format!("cannot store {value:?}"))),
        }
    }

    fn tensor(&mut self, tensor: DynTensor) -> Result<()> {
        self.text(tensor.dtype())?;
        self.list(tensor.dims().to_vec(), Self::text)?;
        match tensor.as_bytes() {
            Some(bytes) => self.word(bytes),
            None => self.list(tensor.as_slice::<String>()?.to_vec(), Self::text),
        }
    }

    fn axis(&mut self, axis: Axis<'_>) -> Result<()> {
        let (size, name) = match axis {
            Axis::One { size, name } => (size.map_or("_".into(), |size| size.to_string()), name),
            Axis::Rest { name } => ("..".into(), name),
            _ => return Err(Error::other(format!("cannot store {axis:?}"))),
        };
        self.text(size).and(self.text(name.unwrap_or("")))
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn word(&mut self) -> Result<&'a [u8]> {
        let len = self
            .0
            .split_off(..4)
            .and_then(<[u8]>::first_chunk)
            .map(|&len| u32::from_le_bytes(len));
        len.and_then(|len| self.0.split_off(..len as usize))
            .ok_or_else(|| Error::other("the file ends early"))
    }

    fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.word()?).map_err(Error::other)
    }

    fn parse<T: FromStr<Err: Display>>(&mut self) -> Result<T> {
        self.text()?
            .parse()
            .map_err(|error: T::Err| Error::other(error.to_string()))
    }

    /// The count may lie, so nothing is reserved for it.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.parse::<usize>()?).map(|_| read(self)).collect()
    }

    fn draft(&mut self, ty: Type, depth: usize) -> Result<Draft> {
        let child = |input: &mut Self, ty| input.draft(ty, depth + 1);
        Ok(match ty.view() {
            _ if depth > 128 => return Err(Error::other("the value nests too deep")),
            TypeView::Leaf(_) => Draft::leaf(self.list(Self::tensor)?),
            TypeView::Static(ty) => Draft::value(Static::parse(self.text()?, ty)?)?,
            TypeView::Shape => Draft::shape(Axis::join(self.list(Self::axis)?)?),
            TypeView::Record { .. } => {
                let variant = self.parse()?;
                let mut fields = Vec::new();
                for (member, ty) in ty.fields(variant) {
                    fields.push(Some(child(self, ty).map_err(|error| member.locate(error))?));
                }
                Draft::record(variant, fields)
            }
            TypeView::Sequence { item, .. } => {
                Draft::sequence(self.list(|input| child(input, item))?)
            }
            TypeView::Map { key, value } => {
                Draft::map(self.list(|input| {
                    Ok((Static::parse(input.text()?, key)?, child(input, value)?))
                })?)?
            }
            TypeView::Optional(inner) => Draft::option(
                self.parse::<bool>()?
                    .then(|| child(self, inner))
                    .transpose()?,
            ),
            _ => return Err(Error::other(format!("cannot load {ty:?}"))),
        })
    }

    fn tensor(&mut self) -> Result<DynTensor> {
        let dtype = self.parse()?;
        let dims = self.list(Self::parse::<usize>)?;
        match dtype {
            DType::String => Ok(Tensor::from_vec(self.list(Self::parse::<String>)?, dims)?.into()),
            _ => DynTensor::from_bytes(dtype, dims, self.word()?),
        }
    }

    fn axis(&mut self) -> Result<Axis<'a>> {
        let size = self.text()?;
        let name = Some(self.text()?).filter(|name| !name.is_empty());
        Ok(match size {
            ".." => Axis::Rest { name },
            "_" => Axis::One { size: None, name },
            _ => Axis::One {
                size: Some(size.parse().map_err(Error::other)?),
                name,
            },
        })
    }
}
