//! All three stay warnings. The one error is there so that the snapshot shows them.

#![forbid(warnings)]

use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
pub struct Inner(#[extype(shape = [seq])] Tensor<f32>);

#[derive(Clone, ExtensionType)]
pub struct Doubtful {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    #[extype(shape = [seq, batch @ ..])]
    states: Tensor<f32>,
    #[extype(shape = [seq])]
    positions: Tensor<i64>,
    inner: Inner,
}

fn main() {
    let forbidden = ();
}
