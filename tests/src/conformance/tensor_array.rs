//! The `tensor_array` family.

use extype::{DynTensor, TensorArray};
use serde_json::{Value, json};

use super::codec::{dtype, encode_tensor, flag, get, list, shape, size, tensor, text, unsigned};
use super::outcome::{Answer, outcome, unexpected};

pub fn run(case: &Value) -> Answer {
    let options = get(case, "array")?;
    let array = TensorArray::builder(size(get(options, "size")?)?)
        .dtype(dtype(get(options, "dtype")?)?)
        .element_shape(shape(get(options, "element_shape")?)?)
        .dynamic_size(flag(get(options, "dynamic_size")?)?)
        .clear_after_read(flag(get(options, "clear_after_read")?)?)
        .identical_element_shapes(flag(get(options, "identical_element_shapes")?)?)
        .build()?;
    Ok(list(get(case, "steps")?, |step| outcome(perform(&array, step)))?.into())
}

fn perform(array: &TensorArray<DynTensor>, step: &Value) -> Answer {
    let slot = |json: &Value| unsigned(json, "index");
    let (index, indices) = (
        || slot(get(step, "index")?),
        || list(get(step, "indices")?, slot),
    );
    let value = || tensor(get(step, "value")?);
    match text(get(step, "op")?)? {
        "write" => array.write(index()?, value()?)?,
        "scatter" => array.scatter(&indices()?, &value()?)?,
        "unstack" => array.unstack(&value()?)?,
        "split" => array.split(&value()?, &list(get(step, "lengths")?, size)?)?,
        "close" => array.close(),
        "read" => return encode_tensor(&array.read(index()?)?),
        "gather" => return encode_tensor(&array.gather(&indices()?)?),
        "stack" => return encode_tensor(&array.stack()?),
        "size" => return Ok(array.size()?.into()),
        "concat" => {
            let (value, lengths) = array.concat()?;
            return Ok(json!({ "value": encode_tensor(&value)?, "lengths": lengths }));
        }
        other => return Err(unexpected("an op of this family", other)),
    }
    Ok(Value::Null)
}
