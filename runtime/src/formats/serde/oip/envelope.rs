//! The JSON of a request, read in one pass: elements go straight into their tensors' memory.
//!
//! Clients that are generated from the protocol's schema write null for what they leave out, so
//! null stands for any absent key.

use std::marker::PhantomData;

use extype::reflect::Static;
use extype::{DType, Error, ErrorKind, Result};
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess};

use super::super::form::expect::{Expect, FromText, Seed, read_keys};
use super::super::form::tensor::arrays::{NestedArrays, SIZES};
use super::super::form::trail::{Trail, describe, mismatch};
use super::super::json::text;
use super::integers;
use super::names::naming;
use super::parameters::RequestParameters;
use super::tensors::dtype_of;

#[derive(Default)]
pub struct RequestJson {
    pub inputs: Vec<InputJson>,
    pub id: Option<String>,
    pub parameters: RequestParameters,
    pub outputs: Vec<RequestedOutput>,
    /// Whether the read ended within the last of the inputs.
    is_within_input: bool,
}

#[derive(Default)]
pub struct InputJson {
    pub name: String,
    pub dims: Vec<usize>,
    pub dtype: Option<DType>,
    pub parameters: RequestParameters,
    pub data: Option<NestedArrays>,
}

#[derive(Default)]
pub struct RequestedOutput {
    pub name: String,
    pub parameters: RequestParameters,
}

impl RequestJson {
    pub fn parse(json: &str) -> Result<Self> {
        Self::with_lifted_integers(json).map_or_else(|| Self::parse_whole(json), Ok)
    }

    fn with_lifted_integers(json: &str) -> Option<Self> {
        let (emptied, tensors) = integers::lift(json)?;
        let mut request = Self::parse_whole(&emptied).ok()?;
        let mut tensors = tensors.into_iter();
        for data in request.inputs.iter_mut().flat_map(|input| &mut input.data) {
            *data = tensors.next()?.into();
        }
        // One that is left over was a parameter's.
        tensors.next().is_none().then_some(request)
    }

    fn parse_whole(json: &str) -> Result<Self> {
        let mut request = Self::default();
        let trail = Trail::default();
        match text::parse(json, Seed(FillObject(&mut request), &trail)) {
            Ok(()) => Ok(request),
            Err(cause) => Err(request.blame_input(json, trail.into_error(|| cause))),
        }
    }

    #[cold]
    fn blame_input(mut self, json: &str, error: Error) -> Error {
        let Some(input) = self.inputs.pop().filter(|_| self.is_within_input) else {
            return error;
        };
        let position = self.inputs.len();
        let name = Some(input.name).filter(|name| !name.is_empty());
        match name.or_else(|| find_name(json, position)) {
            Some(name) => naming("input", &name)(error),
            None => error.context(format_args!("input {position}")),
        }
    }
}

/// The name of an input whose fault came before it, as `data` does where keys are sorted.
fn find_name(json: &str, position: usize) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct NamesOnly {
        #[serde(default)]
        inputs: Vec<Self>,
        name: Option<String>,
    }
    let request: NamesOnly = text::parse(json, PhantomData).ok()?;
    request.inputs.into_iter().nth(position)?.name
}

/// An object with fixed keys. It is filled in place, so that an error can tell how far it got.
trait RequestObject: Default {
    const EXPECTED: &str;
    /// Those that it must have, and those that it may have.
    const KEYS: [&[&str]; 2];

    fn read_value<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        object: &mut A,
        trail: &Trail,
    ) -> Result<(), A::Error>;
}

impl RequestObject for RequestJson {
    const EXPECTED: &str = "a request: an object with `inputs`";
    const KEYS: [&[&str]; 2] = [
        &["inputs"],
        &["id", "parameters", "outputs", "model_name", "model_version"],
    ];

    fn read_value<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        object: &mut A,
        trail: &Trail,
    ) -> Result<(), A::Error> {
        match key {
            "inputs" => {
                self.is_within_input = true;
                object.next_value_seed(Seed(FillArray(&mut self.inputs), trail))?;
                self.is_within_input = false;
            }
            "id" => self.id = object.next_value()?,
            "parameters" => self.parameters = object.next_value()?,
            "outputs" => object.next_value_seed(Seed(FillArray(&mut self.outputs), trail))?,
            // The URL has already settled the model.
            _ => _ = object.next_value::<IgnoredAny>()?,
        }
        Ok(())
    }
}

impl RequestObject for InputJson {
    const EXPECTED: &str = "an object with a name, a shape and a datatype";
    const KEYS: [&[&str]; 2] = [&["name", "shape", "datatype"], &["parameters", "data"]];

    fn read_value<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        object: &mut A,
        trail: &Trail,
    ) -> Result<(), A::Error> {
        match key {
            "name" => self.name = object.next_value()?,
            "shape" => self.dims = object.next_value_seed(Seed(SIZES, trail))?,
            "datatype" => {
                self.dtype = Some(object.next_value_seed(Seed(FromText(dtype_of), trail))?);
            }
            "parameters" => self.parameters = object.next_value()?,
            _ => self.data = object.next_value_seed(Seed(ReadData(self.dtype), trail))?,
        }
        Ok(())
    }
}

impl RequestObject for RequestedOutput {
    const EXPECTED: &str = "an object with the name of an output";
    const KEYS: [&[&str]; 2] = [&["name"], &["parameters"]];

    fn read_value<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        object: &mut A,
        _: &Trail,
    ) -> Result<(), A::Error> {
        match key {
            "name" => self.name = object.next_value()?,
            _ => self.parameters = object.next_value()?,
        }
        Ok(())
    }
}

struct FillObject<'a, T>(&'a mut T);

impl<'de, T: RequestObject> Expect<'de> for FillObject<'_, T> {
    type Value = ();

    fn refusal(&self, found: &str) -> Error {
        mismatch(ErrorKind::Structure, T::EXPECTED, found)
    }

    fn object<A: MapAccess<'de>>(self, object: A, trail: &Trail) -> Result<(), A::Error> {
        read_keys(object, T::KEYS, trail, |key, object| {
            self.0.read_value(key, object, trail)
        })
    }
}

struct FillArray<'a, T>(&'a mut Vec<T>);

impl<'de, T: RequestObject> Expect<'de> for FillArray<'_, T> {
    type Value = ();

    fn refusal(&self, found: &str) -> Error {
        mismatch(ErrorKind::Structure, "an array", found)
    }

    fn scalar(self, found: Static<'_>) -> Result<()> {
        match found {
            Static::Unit => Ok(()),
            _ => Err(self.refusal(&describe(found))),
        }
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A, trail: &Trail) -> Result<(), A::Error> {
        loop {
            let mut item = T::default();
            let read = array.next_element_seed(Seed(FillObject(&mut item), trail));
            if let Ok(None) = read {
                return Ok(());
            }
            self.0.push(item);
            read?;
        }
    }
}

/// An input's `data`, or null. It has the dtype, if that came first.
struct ReadData(Option<DType>);

impl<'de> Expect<'de> for ReadData {
    type Value = Option<NestedArrays>;

    fn refusal(&self, found: &str) -> Error {
        mismatch(ErrorKind::Structure, "an array", found)
    }

    fn read<D: Deserializer<'de>>(self, from: D, trail: &Trail) -> Result<Self::Value, D::Error> {
        from.deserialize_option(Seed(self, trail))
    }

    fn scalar(self, _null: Static<'_>) -> Result<Self::Value> {
        Ok(None)
    }

    fn some<D: Deserializer<'de>>(self, from: D, trail: &Trail) -> Result<Self::Value, D::Error> {
        let mut arrays = NestedArrays::new(self.0);
        (&mut arrays).read(from, trail)?;
        Ok(Some(arrays))
    }
}
