//! The derive's warnings are not given for a sound type. `ui/warnings` has their texts, and shows that they
//! break no build under `forbid(warnings)`.

use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
struct Inner(#[extype(shape = [seq])] Tensor<f32>);

/// These would fail to compile if they drew a warning.
#[forbid(deprecated)]
#[allow(dead_code, reason = "compiling them is the test")]
mod sound {
    use super::{ExtensionType, Inner, Tensor};

    #[derive(Clone, ExtensionType)]
    #[extype(rows = batch)]
    pub struct ByBatch(#[extype(shape = [time, batch @ ..])] Tensor<f32>);

    #[derive(Clone, ExtensionType)]
    #[extype(rows = time)]
    pub struct ByTime(#[extype(shape = [time, batch @ ..])] Tensor<f32>);

    #[derive(Clone, ExtensionType)]
    pub struct Settled {
        #[extype(shape = [batch @ .., seq])]
        ids: Tensor<f32>,
        #[extype(shape = [seq], shared)]
        positions: Tensor<f32>,
        #[extype(shape = [_], len = batch)]
        images: Vec<Tensor<f32>>,
        #[extype(dims(seq))]
        tied: Inner,
        #[extype(dims(seq = _))]
        apart: Inner,
        unrelated: Option<Other>,
        own: Vec<Settled>,
    }

    #[derive(Clone, ExtensionType)]
    pub struct Other(#[extype(shape = [width])] Tensor<f32>);

    #[derive(Clone, ExtensionType)]
    pub struct Generic<T>(#[extype(shape = [seq])] Tensor<f32>, T);
}

#[test]
fn a_name_that_is_kept_apart_may_differ_and_leaves_the_spec_as_it_was() {
    #[derive(Clone, ExtensionType)]
    #[extype(name = "Outer")]
    struct Apart(#[extype(shape = [seq])] Tensor<f32>, #[extype(dims(seq = _))] Inner);
    #[derive(Clone, ExtensionType)]
    #[extype(name = "Outer")]
    #[allow(deprecated, reason = "it is the type as it was before the warning")]
    struct Silent(#[extype(shape = [seq])] Tensor<f32>, Inner);

    use extype::TypeSpec;
    assert!(Apart::new(crate::zeros(&[1]), Inner::new(crate::zeros(&[2])).unwrap()).is_ok());
    assert_eq!(Apart::declared_spec().erase(), Silent::declared_spec().erase());
}
