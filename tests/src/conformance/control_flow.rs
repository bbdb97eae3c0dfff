//! The `control_flow` family.

use extype::{DType, DynTensor, Error, ErrorKind, Loop, Result, Tensor, batch, control, tree};
use serde_json::{Value, json};

use super::codec::{dtype, encode_leaves, flag, get, nullable, size, text};
use super::outcome::{Answer, unexpected};
use super::types::{Decode, for_type_of};

pub fn run(case: &Value) -> Answer {
    match text(get(case, "op")?)? {
        "cond" => for_type_of!(get(case, "then")?, cond(case)),
        "while_loop" => for_type_of!(get(case, "initial")?, while_loop(case)),
        other => Err(unexpected("an op of this family", other)),
    }
}

fn encode<T: Decode>(value: &T, spec: &T::Spec) -> Answer {
    let tensors = tree::flatten(value)?;
    let shapes: Vec<_> = tensors.iter().map(DynTensor::dims).collect();
    Ok(json!({ "spec": encode_leaves(spec)?, "shapes": shapes }))
}

fn cond<T: Decode>(case: &Value) -> Answer {
    let (then, otherwise) = (
        T::decode(get(case, "then")?)?,
        T::decode(get(case, "else")?)?,
    );
    let (chosen, spec) = control::select(flag(get(case, "pred")?)?, &then, &otherwise)?;
    encode(chosen, &spec)
}

fn while_loop<T: Decode>(case: &Value) -> Answer {
    let (initial, iterations) = (
        T::decode(get(case, "initial")?)?,
        size(get(case, "iterations")?)?,
    );
    let body = body(get(case, "body")?)?;
    let options = match nullable(get(case, "invariant")?, T::decode_spec)? {
        Some(invariant) => Loop::new().invariant(invariant),
        None => Loop::new(),
    };
    let (last, spec) = options.run_with_spec(
        initial,
        |done, _| Ok(done < iterations),
        |_, state| body(state),
    )?;
    encode(&last, &spec)
}

type Body<T> = Box<dyn Fn(T) -> Result<T>>;

fn body<T: Decode>(json: &Value) -> Answer<Body<T>> {
    fn each_tensor<T: Decode>(
        change: impl Fn(&DynTensor) -> Result<DynTensor> + 'static,
    ) -> Body<T> {
        Box::new(move |state| tree::try_map_dyn(&state, |_, tensor| change(tensor)))
    }
    Ok(match text(get(json, "op")?)? {
        "keep" => Box::new(Ok),
        "append_row" => each_tensor(append_row),
        "add_axis" => each_tensor(|tensor| batch::stack([tensor])),
        "cast" => {
            let dtype = dtype(get(json, "dtype")?)?;
            each_tensor(move |tensor| cast(tensor, dtype))
        }
        "replace" => {
            let value = T::decode(get(json, "value")?)?;
            Box::new(move |_| Ok(value.clone()))
        }
        other => return Err(unexpected("a loop body", other)),
    })
}

fn append_row(tensor: &DynTensor) -> Result<DynTensor> {
    let Some((_, row)) = tensor.dims().split_first() else {
        return Ok(tensor.clone());
    };
    batch::concat([
        tensor,
        &DynTensor::zeros(tensor.dtype(), [&[1], row].concat())?,
    ])
}

/// The library does no arithmetic, so a cast is the loop body's own work.
fn cast(tensor: &DynTensor, to: DType) -> Result<DynTensor> {
    let unknown = |dtype| {
        Error::new(
            ErrorKind::Unsupported,
            format_args!("the corpus casts no {dtype}"),
        )
    };
    let wide = match tensor.dtype() {
        DType::Bool => Tensor::<bool>::try_from(tensor.clone())?.map(|&x| f64::from(x)),
        DType::I32 => Tensor::<i32>::try_from(tensor.clone())?.map(|&x| f64::from(x)),
        DType::I64 => Tensor::<i64>::try_from(tensor.clone())?.map(|&x| x as f64),
        DType::F32 => Tensor::<f32>::try_from(tensor.clone())?.map(|&x| f64::from(x)),
        DType::F64 => tensor.clone().try_into()?,
        other => return Err(unknown(other)),
    };
    Ok(match to {
        DType::I32 => wide.map(|&x| x as i32).into(),
        DType::I64 => wide.map(|&x| x as i64).into(),
        DType::F32 => wide.map(|&x| x as f32).into(),
        DType::F64 => wide.into(),
        other => return Err(unknown(other)),
    })
}
