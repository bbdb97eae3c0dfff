//! The tensors and parameters of a request as a value.

use extype::reflect::{Binding, Content, Entry, Static, Type};
use extype::{DynTensor, Error, ErrorKind, Field, Loader, Result, TensorSpec};
use serde_json::Value;

use super::super::form::layout::{FormKind, TypeForm};
use super::super::form::trail::mismatch;
use super::names::{as_spelled, naming};
use super::parameters::{RequestParameters, wrong_parameter};

pub struct RequestContents {
    pub tensors: Vec<(String, DynTensor)>,
    pub parameters: RequestParameters,
}

impl RequestContents {
    pub fn build<I: Field>(&self) -> Result<I> {
        let ty = Type::of::<I>();
        let binding = Binding::<I>::new(&self.entries(ty)?, &Loader::new());
        let binding = binding.map_err(|error| self.explain_mismatch(error))?;
        let built = binding.build(|position| Ok(self.tensors[position].1.clone()));
        // A type's own checks know nothing of the aliases that were used.
        built.map_err(|error| {
            self.name_the_place(&as_spelled(ty, error.path(), &self.names()), error)
        })
    }

    /// The tensors, in their order, and then the parameters.
    fn entries(&self, ty: Type) -> Result<Vec<Entry>> {
        let tensor = |(name, tensor): &(String, _)| {
            Entry::new(name, Content::Tensor(TensorSpec::from_tensor(tensor)))
        };
        let mut entries = Vec::from_iter(self.tensors.iter().map(tensor));
        for (name, value) in &self.parameters.0 {
            if !is_hint(name) || has_field(ty, name) {
                let wrong = || wrong_parameter(name, "a string, a number or a bool", value);
                entries.push(Entry::new(
                    name,
                    Content::Scalar(scalar(value).ok_or_else(wrong)?),
                ));
            }
        }
        Ok(entries)
    }

    fn names(&self) -> Vec<&str> {
        let parameters = self.parameters.0.iter().map(|(name, _)| &**name);
        self.tensors
            .iter()
            .map(|(name, _)| &**name)
            .chain(parameters)
            .collect()
    }

    fn has_parameter(&self, key: &str) -> bool {
        self.parameters.0.iter().any(|(name, _)| name == key)
    }

    /// For a static that is absent, a binding asks for a `default`, which no client can add.
    fn explain_mismatch(&self, error: Error) -> Error {
        let key = error.key();
        if error.kind() != ErrorKind::Static || error.path().is_empty() || self.has_parameter(&key)
        {
            return self.name_the_place(&key, error);
        }
        let missing = mismatch(
            ErrorKind::Static,
            "it among the request's `parameters`",
            "none",
        );
        naming("parameter", &key)(error.path().segments().rev().fold(missing, Error::within))
    }

    /// A path has the names of Rust, which the client does not know.
    fn name_the_place(&self, key: &str, error: Error) -> Error {
        match self.has_parameter(key) {
            _ if error.path().is_empty() => error,
            true => naming("parameter", key)(error),
            false => naming("input", key)(error),
        }
    }
}

/// Whether clients send a parameter for the server's own use, which changes no answer.
fn is_hint(name: &str) -> bool {
    matches!(name, "priority" | "timeout" | "headers" | "content_type")
        || name.starts_with("triton_")
}

fn has_field(ty: Type, key: &str) -> bool {
    let FormKind::Record(record) = TypeForm::of(ty).kind else {
        return false;
    };
    let mut forms = record
        .record
        .variants()
        .flat_map(|variant| record.variant(variant.index()));
    forms.any(|form| form.fields.iter().any(|field| field.keys.contains(&key)))
}

fn scalar(value: &Value) -> Option<DynTensor> {
    let found = match value {
        Value::Bool(flag) => Static::Bool(*flag),
        Value::Number(number) => number
            .as_i128()
            .map_or(Static::F64(number.as_f64()?), Static::Int),
        _ => Static::Str(value.as_str()?),
    };
    found.to_tensor()
}
