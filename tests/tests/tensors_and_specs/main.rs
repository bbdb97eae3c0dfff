//! The behaviour of tensors, fields, specs and errors.

mod allocations;
mod everyday;
mod fields;
mod implied;
mod leaves;
mod limits;
mod messages;
mod redeclared;
mod relations;
mod specs;
mod stored;
mod tensor_specs;
mod tensors;
mod traits;
mod ways_out;
mod written_names;

use std::fmt::Debug;

use extype::{ErrorKind, ExtensionType, Result, Tensor};

#[global_allocator]
static ALLOCATOR: extype_tests::alloc::Counting = extype_tests::alloc::Counting;

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
    language: String,
}

fn tokens(dims: &[usize], language: &str) -> Tokens {
    Tokens::new(
        Tensor::zeros(dims).unwrap(),
        Tensor::zeros(dims).unwrap(),
        language.into(),
    )
    .unwrap()
}

fn floats(dims: &[usize]) -> Tensor<f32> {
    Tensor::zeros(dims).unwrap()
}

#[track_caller]
fn fails(result: Result<impl Debug>, kind: ErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}
