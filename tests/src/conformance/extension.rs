//! The `extension` family.

use extype::{TypeSpec, spec_of, tree};
use serde_json::{Value, json};

use super::codec::{encode_leaves, encode_tensor, get, text};
use super::outcome::{Answer, unexpected};
use super::types::{Decode, for_type_of};

pub fn run(case: &Value) -> Answer {
    for_type_of!(
        get(case, "a").or_else(|_| get(case, "value"))?,
        run_on(case)
    )
}

fn run_on<T: Decode>(case: &Value) -> Answer {
    let (value, spec) = (
        |key| T::decode(get(case, key)?),
        |key| T::decode_spec(get(case, key)?),
    );
    match text(get(case, "op")?)? {
        "specs" => relations(&spec("a")?, &spec("b")?),
        "values" => {
            let (a, b) = (value("a")?, value("b")?);
            let mut answer = relations(&spec_of(&a), &spec_of(&b))?;
            answer["eq"] = (a == b).into();
            Ok(answer)
        }
        "accepts" => Ok(spec("spec")?.is_compatible_with(&value("value")?).into()),
        "flatten" => {
            let value = value("value")?;
            let tensors = tree::flatten(&value)?
                .iter()
                .map(encode_tensor)
                .collect::<Answer<Vec<_>>>()?;
            Ok(json!({ "tensors": tensors, "spec": encode_leaves(&spec_of(&value))? }))
        }
        other => Err(unexpected("an op of this family", other)),
    }
}

fn relations<S: TypeSpec>(a: &S, b: &S) -> Answer {
    Ok(json!({
        "spec_eq": a == b,
        "compatible": a.is_compatible_with(b),
        "subtype": a.is_subtype_of(b),
        "supertype": a.most_specific_common_supertype([b]).as_ref().map(encode_leaves).transpose()?,
    }))
}
