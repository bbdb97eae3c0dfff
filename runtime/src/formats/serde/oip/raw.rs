//! Triton's raw request: a body that is only the elements of a model's one input.

use extype::reflect::{Axis, Type, TypeView};
use extype::{DType, DynTensor, Error, ErrorKind, Result, Tensor, TensorShape, TensorSpec};

use super::super::form::tensor::bytes::from_bytes;
use super::super::form::trail::{mismatch, quoted};
use super::metadata::{DeclaredTensors, fixed_dtype};
use super::names::{JSON_LENGTH, naming};
use super::response::Reply;
use super::value::RequestContents;

pub fn read(body: &[u8], inputs: &DeclaredTensors, ty: Type) -> Result<(RequestContents, Reply)> {
    let rows = match ty.view() {
        TypeView::Record { record, .. } => record.rows(),
        _ => None,
    };
    let required = Vec::from_iter(inputs.tensors.iter().filter(|spec| !spec.is_optional()));
    let read = match (&*required, &*inputs.tensors) {
        (&[spec], _) | ([], [spec]) => tensor(body, spec, rows.unwrap_or("batch"))
            .map(|tensor| (spec.name().to_owned(), tensor))
            .map_err(naming("input", spec.name())),
        _ => {
            let names = Vec::from_iter(required.iter().map(|spec| quoted(spec.name())));
            let found = format!("[{}]", names.join(", "));
            Err(mismatch(ErrorKind::Structure, "one required input", found))
        }
    };
    let explain = |error: Error| error.context(format_args!("a raw body, as {JSON_LENGTH} is 0"));
    let contents = RequestContents {
        tensors: vec![read.map_err(explain)?],
        ..Default::default()
    };
    let reply = Reply {
        all_in_binary: true,
        ..Reply::default()
    };
    Ok((contents, reply))
}

fn tensor(body: &[u8], spec: &TensorSpec, rows: &str) -> Result<DynTensor> {
    let dtype = fixed_dtype(spec)?;
    let count = dtype.size_in_bytes().map_or(1, |size| body.len() / size);
    let dims = dims(spec.shape(), rows, count)?;
    if dtype != DType::String {
        return from_bytes(dtype, &dims, body);
    }
    let text = str::from_utf8(body).map_err(|cause| mismatch(ErrorKind::Format, "UTF-8", cause))?;
    Ok(Tensor::from_vec(vec![text.to_owned()], dims)?.into())
}

/// The count of elements gives one free size. If there are two, the rows are the other, and are 1.
fn dims(shape: &TensorShape, rows: &str, count: usize) -> Result<Vec<usize>> {
    let axes = Axis::list(shape);
    let size = |axis: &Axis<'_>| match *axis {
        Axis::One { size, .. } => size,
        _ => None,
    };
    let mut sizes = Vec::from_iter(axes.iter().map(size));
    let count_free = |sizes: &[Option<usize>]| sizes.iter().filter(|size| size.is_none()).count();
    let is_rows = |axis: &Axis<'_>| match *axis {
        Axis::One { size, name } => size.is_none() && name == Some(rows),
        _ => true,
    };
    if let (2, Some(rows)) = (count_free(&sizes), axes.iter().position(is_rows)) {
        sizes[rows] = Some(1);
    }
    if count_free(&sizes) > 1 {
        let expected = "a shape with one free size beside the rows";
        return Err(mismatch(ErrorKind::Shape, expected, shape));
    }
    let fixed = sizes.iter().flatten();
    let free = count.checked_div(fixed.fold(1, |all, size| size.saturating_mul(all)));
    let dims = sizes.into_iter().map(|size| size.or(free).unwrap_or(0));
    Ok(dims.collect())
}
