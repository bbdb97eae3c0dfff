//! The tensors and parameters of a request as a value.

use extype::reflect::{Binding, Content, Entry, Static, Type, TypeView};
use extype::{DynTensor, Error, ErrorKind, Field, Loader, Result, TensorSpec};
use serde_json::Value;

use super::super::form::trail::mismatch;
use super::names::{as_spelled, naming};
use super::parameters::{RequestParameters, check_content_type, wrong_parameter};

#[derive(Default)]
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
            let is_optional = |field: &Type| matches!(field.view(), TypeView::Optional(_));
            let content = match value {
                // Left out, an `Option` would get its `default`.
                Value::Null if ty.fields_at(name).iter().any(is_optional) => Content::None,
                Value::Null => continue,
                _ if is_hint(name) && ty.fields_at(name).is_empty() => {
                    if name == "content_type" {
                        check_content_type(value)?;
                    }
                    continue;
                }
                _ => {
                    let wrong = || wrong_parameter(name, "a string, a number or a bool", value);
                    Content::Scalar(scalar(value).ok_or_else(wrong)?)
                }
            };
            entries.push(Entry::new(name, content));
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
        self.parameters
            .0
            .iter()
            .any(|(name, value)| name == key && !value.is_null())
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

/// Whether clients send a parameter for the server's own use.
fn is_hint(name: &str) -> bool {
    matches!(name, "priority" | "timeout" | "headers" | "content_type")
        || name.starts_with("triton_")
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
