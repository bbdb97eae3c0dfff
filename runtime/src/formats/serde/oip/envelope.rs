//! The JSON of a request, read in one pass: elements go straight into their tensors' memory.

use std::collections::BTreeMap;

use extype::reflect::Static;
use extype::{DType, ErrorKind, Result};
use serde::de::{self, MapAccess, SeqAccess};
use serde_json::Value;

use super::super::form::expect::{
    Expect, Hint, Keys, List, Seed, Text, describe, next_key, repeated_key,
};
use super::super::form::tensor::read::{Data, ReadData, read_dims};
use super::super::form::trail::{Trail, mismatch};
use super::super::json::text;
use super::{datatype, integers, naming};

/// Each is a string, a number or a bool.
pub type Parameters = BTreeMap<String, Value>;

pub struct Envelope {
    pub id: Option<String>,
    pub parameters: Parameters,
    pub inputs: Vec<Input>,
    pub outputs: Vec<(String, Parameters)>,
}

pub struct Input {
    pub name: String,
    pub dtype: DType,
    pub dims: Vec<usize>,
    pub parameters: Parameters,
    pub data: Option<Data>,
}

pub fn read(json: &str) -> Result<Envelope> {
    with_lifted_integers(json).map_or_else(|| parse(json), Ok)
}

fn with_lifted_integers(json: &str) -> Option<Envelope> {
    let (emptied, arrays) = integers::lift(json)?;
    let mut envelope = parse(&emptied).ok()?;
    let places: Vec<&mut Data> = envelope
        .inputs
        .iter_mut()
        .filter_map(|input| input.data.as_mut())
        .collect();
    if places.len() != arrays.len() {
        return None;
    }
    for (place, array) in places.into_iter().zip(arrays) {
        *place = Data::Arrays(array.into());
    }
    Some(envelope)
}

fn parse(json: &str) -> Result<Envelope> {
    let trail = Trail::default();
    let mut current = None;
    let read = text::parse(
        json,
        Seed(ReadEnvelope {
            current: &mut current,
            trail: &trail,
        }),
    );
    read.map_err(|cause| {
        let error = trail.into_error(|| cause);
        let Some(Current { position, name }) = current else {
            return error;
        };
        match name.or_else(|| find_name(json, position)) {
            Some(name) => naming("input", &name)(error),
            None => error.context(format_args!("input {position}")),
        }
    })
}

/// The input that is being read.
struct Current {
    position: usize,
    name: Option<String>,
}

/// The name of an input whose fault came before it, as `data` does where keys are sorted.
#[cold]
fn find_name(json: &str, position: usize) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Names {
        inputs: Vec<Named>,
    }
    #[derive(serde::Deserialize)]
    struct Named {
        name: Option<String>,
    }
    let names: Names = text::parse(json, std::marker::PhantomData).ok()?;
    names.inputs.into_iter().nth(position)?.name
}

/// Implements the two methods of `Expect` that differ only in their words.
macro_rules! expects {
    ($hint:ident, $what:literal) => {
        fn hint(&self) -> Hint {
            Hint::$hint
        }

        fn refuse<E: de::Error>(self, found: &str) -> E {
            self.trail.mismatch(ErrorKind::Structure, $what, found)
        }
    };
}

struct ReadEnvelope<'a> {
    current: &'a mut Option<Current>,
    trail: &'a Trail,
}

impl<'de> Expect<'de> for ReadEnvelope<'_> {
    type Output = Envelope;

    expects!(Object, "a request: an object with `inputs`");

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<Envelope, A::Error> {
        let Self { current, trail } = self;
        // Some clients repeat the model's name and version, which the URL has already settled.
        let mut keys = Keys::new(
            &[
                "id",
                "parameters",
                "inputs",
                "outputs",
                "model_name",
                "model_version",
            ],
            trail,
        );
        let mut id = None;
        let mut parameters = None;
        let mut inputs = None;
        let mut outputs = None;
        while let Some(key) = keys.next(&mut object)? {
            match key {
                "id" => {
                    id = object.next_value_seed(or_null(Text {
                        what: "the id",
                        trail,
                    }))?
                }
                "parameters" => {
                    parameters = object.next_value_seed(or_null(ReadParameters { trail }))?
                }
                "inputs" => {
                    inputs = Some(object.next_value_seed(Seed(ReadInputs { current, trail }))?)
                }
                "outputs" => {
                    let list = List {
                        item: ReadOutput { trail },
                        what: "outputs",
                        is_in_path: false,
                        trail,
                    };
                    outputs = object.next_value_seed(or_null(list))?;
                }
                _ => drop(object.next_value_seed(or_null(Text { what: key, trail }))?),
            }
        }
        Ok(Envelope {
            id,
            parameters: parameters.unwrap_or_default(),
            inputs: keys.require("inputs", inputs)?,
            outputs: outputs.unwrap_or_default(),
        })
    }
}

struct ReadInputs<'a> {
    current: &'a mut Option<Current>,
    trail: &'a Trail,
}

impl<'de> Expect<'de> for ReadInputs<'_> {
    type Output = Vec<Input>;

    expects!(Array, "an array of inputs");

    fn array<A: SeqAccess<'de>>(self, mut array: A) -> Result<Vec<Input>, A::Error> {
        let mut inputs = Vec::new();
        loop {
            let current = self.current.insert(Current {
                position: inputs.len(),
                name: None,
            });
            let next = array.next_element_seed(Seed(ReadInput {
                name: &mut current.name,
                trail: self.trail,
            }))?;
            *self.current = None;
            let Some(input) = next else { return Ok(inputs) };
            inputs.push(input);
        }
    }
}

struct ReadInput<'a> {
    name: &'a mut Option<String>,
    trail: &'a Trail,
}

impl<'de> Expect<'de> for ReadInput<'_> {
    type Output = Input;

    expects!(Object, "an object with a name, a shape and a datatype");

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<Input, A::Error> {
        let Self { name, trail } = self;
        let mut keys = Keys::new(&["name", "shape", "datatype", "parameters", "data"], trail);
        let mut dims = None;
        let mut dtype = None;
        let mut parameters = None;
        let mut data = None;
        while let Some(key) = keys.next(&mut object)? {
            match key {
                "name" => {
                    *name = Some(object.next_value_seed(Seed(Text {
                        what: "the name",
                        trail,
                    }))?)
                }
                "shape" => dims = Some(object.next_value_seed(read_dims(trail))?),
                "datatype" => {
                    let spelled = object.next_value_seed(Seed(Text {
                        what: "the datatype",
                        trail,
                    }))?;
                    dtype = Some(datatype::parse(&spelled).map_err(|error| trail.refuse(error))?);
                }
                "parameters" => {
                    parameters = object.next_value_seed(or_null(ReadParameters { trail }))?
                }
                _ => data = object.next_value_seed(or_null(ReadData { dtype, trail }))?,
            }
        }
        Ok(Input {
            dtype: keys.require("datatype", dtype)?,
            dims: keys.require("shape", dims)?,
            name: keys.require("name", name.take())?,
            parameters: parameters.unwrap_or_default(),
            data,
        })
    }
}

#[derive(Clone, Copy)]
struct ReadOutput<'a> {
    trail: &'a Trail,
}

impl<'de> Expect<'de> for ReadOutput<'_> {
    type Output = (String, Parameters);

    expects!(Object, "an object with the name of an output");

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Output, A::Error> {
        let trail = self.trail;
        let mut keys = Keys::new(&["name", "parameters"], trail);
        let mut name = None;
        let mut parameters = None;
        while let Some(key) = keys.next(&mut object)? {
            match key {
                "name" => {
                    name = Some(object.next_value_seed(Seed(Text {
                        what: "an output's name",
                        trail,
                    }))?)
                }
                _ => parameters = object.next_value_seed(or_null(ReadParameters { trail }))?,
            }
        }
        Ok((keys.require("name", name)?, parameters.unwrap_or_default()))
    }
}

struct ReadParameters<'a> {
    trail: &'a Trail,
}

impl<'de> Expect<'de> for ReadParameters<'_> {
    type Output = Parameters;

    expects!(Object, "an object of parameters");

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<Parameters, A::Error> {
        let mut parameters = Parameters::new();
        while let Some(name) = next_key(&mut object, self.trail)? {
            if parameters.contains_key(&name) {
                return Err(self.trail.refuse(repeated_key(&name)));
            }
            let value = object.next_value_seed(Seed(ReadParameter {
                name: &name,
                trail: self.trail,
            }))?;
            parameters.insert(name, value);
        }
        parameters.retain(|_, value| !value.is_null());
        Ok(parameters)
    }
}

struct ReadParameter<'a> {
    name: &'a str,
    trail: &'a Trail,
}

impl Expect<'_> for ReadParameter<'_> {
    type Output = Value;

    fn hint(&self) -> Hint {
        Hint::Any
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        let error = mismatch(ErrorKind::Static, "a string, a number or a bool", found);
        self.trail.refuse(naming("parameter", self.name)(error))
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<Value, E> {
        let value = match found {
            Static::Unit => Some(Value::Null),
            Static::Bool(flag) => Some(flag.into()),
            Static::Int(number) => serde_json::Number::from_i128(number).map(Value::Number),
            Static::F64(number) => Some(number.into()),
            Static::Str(text) => Some(text.into()),
            _ => None,
        };
        value.ok_or_else(|| self.refuse(&describe(found)))
    }
}

/// Clients that are generated from the protocol's schema write null for what they leave out.
fn or_null<'de, X: Expect<'de>>(inner: X) -> Seed<OrNull<X>> {
    Seed(OrNull(inner))
}

struct OrNull<X>(X);

impl<'de, X: Expect<'de>> Expect<'de> for OrNull<X> {
    type Output = Option<X::Output>;

    fn hint(&self) -> Hint {
        Hint::Any
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.0.refuse(found)
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<Self::Output, E> {
        if found == Static::Unit {
            Ok(None)
        } else {
            self.0.scalar(found).map(Some)
        }
    }

    fn array<A: SeqAccess<'de>>(self, array: A) -> Result<Self::Output, A::Error> {
        self.0.array(array).map(Some)
    }

    fn object<A: MapAccess<'de>>(self, object: A) -> Result<Self::Output, A::Error> {
        self.0.object(object).map(Some)
    }
}
