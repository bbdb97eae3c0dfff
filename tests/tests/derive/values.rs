//! `values`.

use extype::{
    DType, DynTensor, ErrorKind, ExtensionType, RaggedTensor, Result, Tensor, TypeSpec, batch, f16,
};

use crate::{failure, zeros};

#[derive(Clone, Debug, ExtensionType)]
struct Labels {
    #[extype(values = 0..vocabulary, pad = -100)]
    ids: Tensor<i64>,
    #[extype(shape = [vocabulary], shared)]
    weights: Option<Tensor<f32>>,
}

#[test]
fn the_error_gives_the_index_and_the_value() -> Result<()> {
    let labels = |ids: Tensor<i64>| Labels::new(ids, Some(zeros(&[5])));
    let error = labels([[0, 4, -100], [1, 5, 9]].into()).unwrap_err();
    let message =
        "Labels.ids: element [1, 1] is 5, but expected 0..5; declared values = 0..vocabulary";
    assert_eq!(
        (error.to_string().as_str(), error.kind()),
        (message, ErrorKind::Validation)
    );

    let mut long = vec![0; 5000];
    long[4321] = -1;
    assert!(
        labels(long.into())
            .unwrap_err()
            .to_string()
            .contains("element [4321] is -1")
    );
    // Padding is allowed, and a name without a size bounds nothing.
    assert_eq!(
        batch::pad_stack(&[labels([1].into())?, labels([2, 3].into())?])?
            .0
            .ids()
            .as_slice()[1],
        -100
    );
    assert!(Labels::new([99].into(), None).is_ok() && Labels::new([-1].into(), None).is_err());
    Ok(())
}

/// Which of the numbers the range accepts, as elements of each dtype that holds them all.
macro_rules! accepted {
    ([$($range:tt)*], $numbers:expr, $($dtype:ident)*) => {{
        #[derive(Clone, ExtensionType)]
        struct One(#[extype(values = $($range)*)] DynTensor, i8);
        let mut outcomes = [$(DType::$dtype),*].map(|dtype| {
            $numbers.map(|number| One::new(Tensor::scalar(number).as_dyn().cast(dtype).unwrap(), -1).is_ok())
        }).to_vec();
        outcomes.dedup();
        assert_eq!(outcomes.len(), 1, "{outcomes:?}");
        outcomes[0].map(u8::from)
    }};
}

#[test]
fn every_real_dtype_is_held_to_the_range() {
    assert_eq!(
        accepted!([1..3], [0, 1, 2, 3], I8 I16 I32 I64 U8 U16 U32 U64 F16 BF16 F32 F64 F8E4M3 F8E5M2),
        [0, 1, 1, 0]
    );
    assert_eq!(
        accepted!([0.5..=2.5], [0, 1, 2, 3], I8 U64 F16 F64),
        [0, 1, 1, 0]
    );
    assert_eq!(accepted!([..2.0], [-9, 1, 2], I8 I64 F32), [1, 1, 0]);
    assert_eq!(
        accepted!([{self.1}..=0], [-2, -1, 0, 1], I8 I64 F32),
        [0, 1, 1, 0]
    );
    assert_eq!(accepted!([1..], [0, 1], Bool U8), [0, 1]);
}

#[test]
fn bounds_may_lie_beyond_the_dtype() {
    assert_eq!(accepted!([-5..1000], [0, 255], U8 U64), [1, 1]);
    assert_eq!(accepted!([256..], [0, 255], U8), [0, 0]);
    assert_eq!(accepted!([..0], [0, 255], U8 U64), [0, 0]);
    assert_eq!(accepted!([..], [i64::MIN, i64::MAX], I64), [1, 1]);
    // Ranges of more than half of the dtype, and of just half.
    assert_eq!(
        accepted!([-100..=100], [-128, -101, -100, 0, 100, 101, 127], I8 I64),
        [0, 0, 1, 1, 1, 0, 0]
    );
    assert_eq!(
        accepted!([1..=129], [0, 1, 128, 129, 130, 255], U8 U64),
        [0, 1, 1, 1, 0, 0]
    );
    assert_eq!(
        accepted!([1..=128], [0, 1, 128, 129, 255], U8 U64),
        [0, 1, 1, 0, 0]
    );
    assert_eq!(
        accepted!([-1..], [i64::MIN, -2, -1, i64::MAX], I64),
        [0, 0, 1, 1]
    );
    assert_eq!(
        accepted!([9007199254740993..], [9007199254740992i64, 9007199254740993], I64 U64),
        [0, 1]
    );
    assert_eq!(
        accepted!([0.0..=1e9], [1.0, f64::INFINITY], F16 F32),
        [1, 0]
    );
    assert_eq!(accepted!([..2049], [2048], F16), [1]);
}

#[test]
fn nan_lies_in_no_range_and_a_float_bound_is_rounded_as_the_elements_are() {
    assert_eq!(
        accepted!([..], [f64::NAN, f64::INFINITY, 0.0], F16 BF16 F32 F64),
        [0, 1, 1]
    );
    assert_eq!(accepted!([{f64::NAN}..], [0], I32 F32), [0]);
    assert_eq!(
        accepted!([0.0..=0.1], [-0.0, 0.1, 0.11], F16 BF16 F32 F64),
        [1, 1, 0]
    );
    assert_eq!(accepted!([0.0..0.1], [0.09, 0.1], F16 F32 F64), [1, 0]);
}

#[derive(Clone, Debug, ExtensionType)]
struct Kinds {
    #[extype(values = 0..=1, default)]
    ragged: Option<RaggedTensor<i32>>,
    #[extype(values = 0..=1, default)]
    arrays: Vec<ndarray::Array1<f32>>,
    #[extype(values = 0..=1, pad = f32::NAN, default)]
    holes: Option<Tensor<f16>>,
    #[extype(values = 0..=1, default)]
    any: Option<DynTensor>,
    #[extype(values = 0.0..=0.1)]
    rates: Vec<f32>,
}

#[test]
fn it_reaches_every_kind_of_number() -> Result<()> {
    let kinds = Kinds::new(vec![0.1])?;
    let ragged = RaggedTensor::from_rows([vec![0], vec![1, 2]])?;
    assert!(
        kinds
            .with_ragged(Some(ragged))
            .unwrap_err()
            .to_string()
            .contains("stored value [2] is 2")
    );
    assert_eq!(
        failure(kinds.with_arrays(vec![ndarray::arr1(&[1.5])])).1,
        "arrays[0]"
    );
    assert!(kinds.with_holes(Some([f16::NAN, f16::ONE].into())).is_ok());
    assert_eq!(
        failure(kinds.with_any(Some(Tensor::from(["0"]).into()))).0,
        ErrorKind::DType
    );
    assert_eq!(
        Kinds::new(vec![0.0, 0.2]).unwrap_err().to_string(),
        "Kinds.rates[1]: the value is 0.2, but expected 0.0..=0.1; declared values = 0.0..=0.1"
    );
    Ok(())
}

#[test]
fn it_is_not_part_of_specs_and_runs_before_validate() {
    #[derive(Clone, ExtensionType)]
    #[extype(name = "Same", validate = Self::validate)]
    struct With(#[extype(values = 0..m, shape = [n, m])] Tensor<i32>);
    impl With {
        fn validate(&self) -> Result<(), &'static str> {
            Err("validate ran")
        }
    }
    #[derive(Clone, ExtensionType)]
    #[extype(name = "Same")]
    struct Without(#[extype(shape = [n, m])] Tensor<i32>);

    assert_eq!(
        With::declared_spec().erase(),
        Without::declared_spec().erase()
    );
    let message = |id| With::new([[id]].into()).err().unwrap().to_string();
    assert!(message(0).contains("validate ran") && message(1).contains("declared values"));
}
