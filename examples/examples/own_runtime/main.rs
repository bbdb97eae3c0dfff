//! A binding to another runtime, written on `extype::reflect` alone. rten runs ONNX models in pure Rust.

mod binding;

use extype::{Error, ExtensionType, Field, Result, Tensor};
use rten::Model;

use crate::binding::Session;

/// It multiplies `ids` by `mask`, and sums each row. rten holds ONNX's 64-bit integers as `i32`.
const MASKED_SUM: &[u8] = include_bytes!("../../../tests/fixtures/onnx/masked.onnx");

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch, seq])]
    ids: Tensor<i32>,
    #[extype(shape = [batch, seq])]
    mask: Tensor<i32>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Sums {
    #[extype(shape = [batch], rename = "total")]
    sums: Tensor<i32>,
}

fn open<I: Field, O: Field>(model: &'static [u8]) -> Result<Session<I, O>> {
    Session::new(Model::load_static_slice(model).map_err(Error::other)?)
}

fn main() -> Result<()> {
    let session = open::<Tokens, Sums>(MASKED_SUM)?;
    let output = session.run(&Tokens::new(
        [[1, 2], [3, 4]].into(),
        [[1, 1], [1, 0]].into(),
    )?)?;
    println!("{output:?}");
    assert_eq!(output.sums().as_slice(), [3, 3]);

    let refused = open::<Sums, Sums>(MASKED_SUM).err();
    println!("{}", refused.expect("the model has other inputs"));
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}

#[test]
fn an_output_that_breaks_its_types_checks_is_an_error() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Square {
        #[extype(shape = [n, n])]
        kept: Tensor<i32>,
    }
    let session = open::<Tokens, Square>(MASKED_SUM)?;
    let error = session
        .run(&Tokens::new([[1, 2]].into(), [[1, 1]].into())?)
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.key().as_str()),
        (extype::ErrorKind::Shape, "kept")
    );
    Ok(())
}
