//! The `tensor_spec` family.

use extype::{TensorSpec, TypeSpec};
use serde_json::Value;

use super::codec::{
    encode_tensor_spec as encode, get, list, nullable, size, tensor, tensor_spec, text,
};
use super::outcome::{Answer, unexpected};

pub fn run(case: &Value) -> Answer {
    let (a, b) = (
        || tensor_spec(get(case, "a")?),
        || tensor_spec(get(case, "b")?),
    );
    let (value, name) = (
        || tensor(get(case, "tensor")?),
        || nullable(get(case, "name")?, text),
    );
    Ok(match text(get(case, "op")?)? {
        "eq" => (a()? == b()?).into(),
        "is_compatible_with" => a()?.is_compatible_with(&b()?).into(),
        "is_compatible_with_tensor" => a()?.is_compatible_with(&value()?).into(),
        "is_subtype_of" => a()?.is_subtype_of(&b()?).into(),
        "most_specific_compatible_type" => encode(&a()?.most_specific_compatible_type(&b()?)?),
        "most_specific_common_supertype" => {
            let others = list(get(case, "others")?, tensor_spec)?;
            a()?.most_specific_common_supertype(&others)
                .as_ref()
                .map(encode)
                .into()
        }
        "from_spec" => encode(&TensorSpec::from_spec(&a()?, name()?)),
        "from_tensor" => {
            encode(&TensorSpec::from_tensor(&value()?).with_name(name()?.unwrap_or("")))
        }
        "batch" => encode(&a()?.batched(nullable(get(case, "size")?, size)?)?),
        "unbatch" => encode(&a()?.unbatched()?),
        other => return Err(unexpected("an op of this family", other)),
    })
}
