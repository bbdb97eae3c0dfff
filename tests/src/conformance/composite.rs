//! The `composite` family, and ragged and sparse tensors in the corpus's JSON.

use extype::{
    DynRaggedTensor, DynSparseTensor, DynTensor, LeafSpec, RaggedSpec, SparseSpec, Tensor, spec_of,
};
use serde_json::{Value, json};

use super::codec::{
    dtype, encode_leaf, encode_tensor, get, integer, list, nullable, shape, size, tensor, text,
};
use super::outcome::{Answer, unexpected};

pub fn run(case: &Value) -> Answer {
    let (values, numbers) = (
        || ragged(get(case, "values")?),
        |key| list::<i64>(get(case, key)?, integer),
    );
    match text(get(case, "op")?)? {
        "from_row_splits" => describe(&DynRaggedTensor::from_row_splits(
            values()?,
            numbers("row_splits")?,
        )?),
        "from_row_lengths" => describe(&DynRaggedTensor::from_row_lengths(
            values()?,
            numbers("row_lengths")?,
        )?),
        "from_value_rowids" => {
            let nrows = nullable(get(case, "nrows")?, size)?;
            describe(&DynRaggedTensor::from_value_rowids(
                values()?,
                numbers("value_rowids")?,
                nrows,
            )?)
        }
        "ragged_to_tensor" => {
            let value = ragged(get(case, "value")?)?;
            let fill = default(case, value.values())?;
            encode_tensor(
                &fill.map_or_else(|| value.to_tensor(), |fill| value.to_tensor_with(fill))?,
            )
        }
        "sparse_to_dense" => {
            let value = sparse(get(case, "value")?)?;
            let fill = default(case, value.values())?;
            encode_tensor(&fill.map_or_else(|| value.to_dense(), |fill| value.to_dense_with(fill))?)
        }
        "sparse_reorder" => {
            let ordered = sparse(get(case, "value")?)?.reorder()?;
            let entry = |entry| Ok(ordered.indices().index(entry)?.into_vec());
            let indices = (0..ordered.nnz()).map(entry).collect::<Answer<Vec<_>>>()?;
            Ok(json!({ "indices": indices, "values": encode_tensor(ordered.values())? }))
        }
        "sparse_spec" => encode_leaf(&LeafSpec::Sparse(spec_of(&sparse(get(case, "value")?)?))),
        other => Err(unexpected("an op of this family", other)),
    }
}

fn describe(value: &DynRaggedTensor) -> Answer {
    Ok(json!({
        "row_splits": value.row_splits(),
        "bounding_shape": value.bounding_shape(),
        "spec": encode_leaf(&LeafSpec::Ragged(spec_of(value)))?,
    }))
}

/// The case's `default`, as a scalar like the elements of `values`.
fn default(case: &Value, values: &DynTensor) -> Answer<Option<DynTensor>> {
    let dtype = values.dtype().long_name();
    nullable(get(case, "default")?, |element| {
        tensor(&json!({ "dtype": dtype, "shape": [], "data": [element] }))
    })
}

/// A dense tensor has ragged rank 0.
pub fn ragged(json: &Value) -> Answer<DynRaggedTensor> {
    let Some(splits) = json.get("row_splits") else {
        return Ok(tensor(json)?.into());
    };
    Ok(DynRaggedTensor::from_row_splits(
        ragged(get(json, "values")?)?,
        list::<i64>(splits, integer)?,
    )?)
}

pub fn sparse(json: &Value) -> Answer<DynSparseTensor> {
    let dense_shape = list(get(json, "dense_shape")?, size)?;
    let entries = list(get(json, "indices")?, |entry| list::<i64>(entry, integer))?;
    let width = entries.first().map_or(dense_shape.len(), Vec::len);
    let indices = Tensor::from_vec(entries.concat(), [entries.len(), width])?;
    Ok(DynSparseTensor::new(
        indices,
        tensor(get(json, "values")?)?,
        dense_shape,
    )?)
}

pub fn ragged_spec(json: &Value) -> Answer<RaggedSpec> {
    Ok(RaggedSpec::new(
        dtype(get(json, "dtype")?)?,
        shape(get(json, "shape")?)?,
        size(get(json, "ragged_rank")?)?,
    ))
}

pub fn sparse_spec(json: &Value) -> Answer<SparseSpec> {
    Ok(SparseSpec::new(
        dtype(get(json, "dtype")?)?,
        shape(get(json, "shape")?)?,
    ))
}
