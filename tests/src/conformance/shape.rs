//! The `shape` family.

use serde_json::Value;

use super::codec::{encode_shape, get, shape, size, text};
use super::outcome::{Answer, unexpected};

pub fn run(case: &Value) -> Answer {
    let a = shape(get(case, "a")?)?;
    let (b, rank) = (|| shape(get(case, "b")?), || size(get(case, "rank")?));
    Ok(match text(get(case, "op")?)? {
        "is_compatible_with" => a.is_compatible_with(&b()?).into(),
        "is_subtype_of" => a.is_subtype_of(&b()?).into(),
        "merge_with" => encode_shape(&a.refine(&b()?)?),
        "most_specific_compatible_shape" => encode_shape(&a.most_specific_compatible_shape(&b()?)),
        "concatenate" => encode_shape(&a.concatenate(&b()?)?),
        "with_rank" => encode_shape(&a.with_rank(rank()?)?),
        "with_rank_at_least" => encode_shape(&a.with_rank_at_least(rank()?)?),
        "with_rank_at_most" => encode_shape(&a.with_rank_at_most(rank()?)?),
        "is_fully_defined" => a.is_fully_defined().into(),
        "num_elements" => a.num_elements()?.into(),
        other => return Err(unexpected("an op of this family", other)),
    })
}
