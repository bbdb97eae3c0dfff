//! The corpus's extension types, and how their values and specs are decoded.

use std::collections::BTreeMap;

use extype::{
    DType, DynRaggedTensor, DynSparseTensor, DynTensor, ExtensionType, Field, TensorShape,
    TensorSpec,
};
use serde_json::Value;

use super::codec::{
    dtype, flag, float, get, integer, list, nullable, shape, tensor, tensor_spec, text,
};
use super::composite::{ragged, ragged_spec, sparse, sparse_spec};
use super::outcome::{Answer, unexpected};

/// A type of the corpus.
pub trait Decode: Field + PartialEq {
    fn decode(json: &Value) -> Answer<Self>;
    fn decode_spec(json: &Value) -> Answer<Self::Spec>;
}

/// Calls `$function::<T>($arguments)`, where `T` is the type of the value or spec `$json`.
macro_rules! for_type_of {
    ($json:expr, $function:ident $arguments:tt) => {{
        use $crate::conformance::types::*;
        match $json["type"].as_str() {
            None => $function::<extype::DynTensor> $arguments,
            Some("MaskedTensor") => $function::<MaskedTensor> $arguments,
            Some("Toy") => $function::<Toy> $arguments,
            Some("ToyStore") => $function::<ToyStore> $arguments,
            Some("Composites") => $function::<Composites> $arguments,
            Some("Mixed") => $function::<Mixed> $arguments,
            Some(other) => Err($crate::conformance::outcome::unexpected("a type of the corpus", other)),
        }
    }};
}
pub(super) use for_type_of;

impl Decode for DynTensor {
    fn decode(json: &Value) -> Answer<Self> {
        tensor(json)
    }

    fn decode_spec(json: &Value) -> Answer<TensorSpec> {
        tensor_spec(json)
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub struct MaskedTensor {
    values: DynTensor,
    mask: DynTensor,
}

impl Decode for MaskedTensor {
    fn decode(json: &Value) -> Answer<Self> {
        Ok(Self::new(
            tensor(get(json, "values")?)?,
            tensor(get(json, "mask")?)?,
        )?)
    }

    fn decode_spec(json: &Value) -> Answer<MaskedTensorSpec> {
        Ok(MaskedTensorSpec::new(
            tensor_spec(get(json, "values")?)?,
            tensor_spec(get(json, "mask")?)?,
        )?)
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Toy {
    name: String,
    price: DynTensor,
    features: BTreeMap<String, DynTensor>,
}

fn name(json: &Value) -> Answer<String> {
    Ok(text(get(json, "name")?)?.into())
}

fn pair(json: &Value) -> Answer<&[Value; 2]> {
    json.as_array()
        .and_then(|items| items[..].try_into().ok())
        .ok_or_else(|| unexpected("a pair", json))
}

fn features<T>(json: &Value, leaf: fn(&Value) -> Answer<T>) -> Answer<BTreeMap<String, T>> {
    let entries = list(get(json, "features")?, pair)?;
    entries
        .into_iter()
        .map(|[key, value]| Ok((text(key)?.into(), leaf(value)?)))
        .collect()
}

impl Decode for Toy {
    fn decode(json: &Value) -> Answer<Self> {
        Ok(Self::new(
            name(json)?,
            tensor(get(json, "price")?)?,
            features(json, tensor)?,
        )?)
    }

    fn decode_spec(json: &Value) -> Answer<ToySpec> {
        Ok(ToySpec::new(
            name(json)?,
            tensor_spec(get(json, "price")?)?,
            features(json, tensor_spec)?.into(),
        )?)
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub struct ToyStore {
    name: String,
    toys: Vec<Toy>,
}

impl Decode for ToyStore {
    fn decode(json: &Value) -> Answer<Self> {
        Ok(Self::new(
            name(json)?,
            list(get(json, "toys")?, Toy::decode)?,
        )?)
    }

    fn decode_spec(json: &Value) -> Answer<ToyStoreSpec> {
        Ok(ToyStoreSpec::new(
            name(json)?,
            list(get(json, "toys")?, Toy::decode_spec)?.into(),
        )?)
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Composites {
    ragged: DynRaggedTensor,
    sparse: DynSparseTensor,
}

impl Decode for Composites {
    fn decode(json: &Value) -> Answer<Self> {
        Ok(Self::new(
            ragged(get(json, "ragged")?)?,
            sparse(get(json, "sparse")?)?,
        )?)
    }

    fn decode_spec(json: &Value) -> Answer<CompositesSpec> {
        Ok(CompositesSpec::new(
            ragged_spec(get(json, "ragged")?)?,
            sparse_spec(get(json, "sparse")?)?,
        )?)
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Decode for Number {
    fn decode(json: &Value) -> Answer<Self> {
        Ok(match json.get("int") {
            Some(number) => Self::Int(integer(number)?),
            None => Self::Float(float(get(json, "float")?)?),
        })
    }

    fn decode_spec(json: &Value) -> Answer<NumberSpec> {
        Ok(match Self::decode(json)? {
            Self::Int(number) => NumberSpec::int(number)?,
            Self::Float(number) => NumberSpec::float(number)?,
        })
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub enum Payload {
    Plain(DynTensor),
    Masked(MaskedTensor),
}

impl Decode for Payload {
    fn decode(json: &Value) -> Answer<Self> {
        Ok(match json.get("type") {
            None => Self::Plain(tensor(json)?),
            Some(_) => Self::Masked(MaskedTensor::decode(json)?),
        })
    }

    fn decode_spec(json: &Value) -> Answer<PayloadSpec> {
        Ok(match json.get("type") {
            None => PayloadSpec::plain(tensor_spec(json)?)?,
            Some(_) => PayloadSpec::masked(MaskedTensor::decode_spec(json)?)?,
        })
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Mixed {
    count: i64,
    ratio: f64,
    flag: bool,
    label: String,
    nothing: (),
    pair: (i64, DynTensor),
    extra: Option<DynTensor>,
    number: Number,
    payload: Payload,
    extent: TensorShape,
    kind: DType,
}

/// `Mixed::new` and `MixedSpec::new` take the same statics, and differ in their children.
macro_rules! mixed {
    ($new:path, $decode:ident, $json:ident, $wrap:path) => {{
        let [first, second] = pair(get($json, "pair")?)?;
        Ok($new(
            integer(get($json, "count")?)?,
            float(get($json, "ratio")?)?,
            flag(get($json, "flag")?)?,
            text(get($json, "label")?)?.into(),
            (),
            $wrap((integer::<i64>(first)?, DynTensor::$decode(second)?)),
            $wrap(nullable(get($json, "extra")?, DynTensor::$decode)?),
            Number::$decode(get($json, "number")?)?,
            Payload::$decode(get($json, "payload")?)?,
            shape(get($json, "extent")?)?,
            dtype(get($json, "kind")?)?,
        )?)
    }};
}

impl Decode for Mixed {
    fn decode(json: &Value) -> Answer<Self> {
        mixed!(Self::new, decode, json, std::convert::identity)
    }

    fn decode_spec(json: &Value) -> Answer<MixedSpec> {
        mixed!(MixedSpec::new, decode_spec, json, From::from)
    }
}
