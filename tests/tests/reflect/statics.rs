//! The rules by which a static takes another type.

use extype::reflect::{Static, StaticType};
use extype::{Complex, DType, DynTensor, ErrorKind, Tensor, bf16};

#[test]
fn a_number_converts_where_it_keeps_its_value() {
    for (from, ty, to) in [
        (Static::Int(255), StaticType::U8, Static::Int(255)),
        (Static::F64(-2.0), StaticType::I8, Static::Int(-2)),
        (Static::F32(3.0), StaticType::U128, Static::Int(3)),
        (Static::Int(3), StaticType::F64, Static::F64(3.0)),
        (
            Static::Int(1 << 70),
            StaticType::F32,
            Static::F32(2f32.powi(70)),
        ),
        (
            Static::Int(1_000_000_000_000),
            StaticType::F32,
            Static::F32(1e12),
        ),
        (
            Static::LargeInt(1 << 127),
            StaticType::F64,
            Static::F64(2f64.powi(127)),
        ),
        (Static::F64(0.1), StaticType::F32, Static::F32(0.1)),
        (
            Static::F64(7.038531e-26),
            StaticType::F32,
            Static::F32(7.038531e-26),
        ),
        (
            Static::F64(3.4028235e38),
            StaticType::F32,
            Static::F32(f32::MAX),
        ),
        (
            Static::Str("-Infinity"),
            StaticType::F32,
            Static::F32(f32::NEG_INFINITY),
        ),
        (Static::Str("é"), StaticType::Char, Static::Char('é')),
        (
            Static::Str("bfloat16"),
            StaticType::DType,
            Static::DType(DType::BF16),
        ),
    ] {
        assert_eq!(from.convert(ty).unwrap(), to);
    }
}

#[test]
fn no_number_changes_in_silence() {
    for (from, ty) in [
        (Static::Int(256), StaticType::U8),
        (Static::Int(-1), StaticType::U128),
        (Static::LargeInt(u128::MAX), StaticType::I128),
        (Static::LargeInt(u128::MAX), StaticType::F32),
        (Static::Int(16_777_217), StaticType::F32),
        (Static::Int((1 << 53) + 1), StaticType::F64),
        (Static::Int(i64::MAX.into()), StaticType::F64),
        (Static::F64(1.5), StaticType::I64),
        (Static::F64(2f64.powi(53)), StaticType::I64),
        (Static::F32(2f32.powi(24)), StaticType::I64),
        (Static::F64(f64::NAN), StaticType::I64),
        (Static::F64(1e300), StaticType::F32),
        (Static::F64(1e-300), StaticType::F32),
        (Static::Bool(true), StaticType::U8),
        (Static::Int(1), StaticType::Bool),
        (Static::Str("1"), StaticType::F64),
        (Static::Int(1), StaticType::String),
    ] {
        let error = from.convert(ty).expect_err(&format!("{from:?} as {ty:?}"));
        assert_eq!(error.kind(), ErrorKind::Static);
    }
}

#[test]
fn try_from_follows_the_same_rules() {
    assert_eq!(usize::try_from(Static::F64(12.0)).unwrap(), 12);
    assert_eq!(
        u128::try_from(Static::LargeInt(u128::MAX)).unwrap(),
        u128::MAX
    );
    assert!(f64::try_from(Static::Str("NaN")).unwrap().is_nan());
    let error = f32::try_from(Static::F64(1e300)).unwrap_err();
    assert_eq!(error.to_string(), "expected a value of f32, found 1e300");
}

#[test]
fn text_follows_the_same_rules() {
    for text in ["1e39", "1e-46", "16777217", "0x1", ""] {
        assert!(Static::parse(text, StaticType::F32).is_err(), "{text}");
    }
    for (text, number) in [
        ("0e99", 0.0),
        ("-0", -0.0),
        ("3", 3.0),
        ("inf", f32::INFINITY),
    ] {
        let parsed = f32::try_from(Static::parse(text, StaticType::F32).unwrap()).unwrap();
        assert_eq!(parsed.to_bits(), number.to_bits(), "{text}");
    }
    assert_eq!(Static::parse("-0", StaticType::I8).unwrap(), Static::Int(0));
}

#[test]
fn a_tensor_of_one_element_is_a_static() {
    for value in [
        Static::Bool(true),
        Static::Int(u64::MAX.into()),
        Static::F32(0.1),
        Static::F64(0.1),
        Static::Str("a"),
    ] {
        assert_eq!(
            Static::from_tensor(&value.to_tensor().unwrap()),
            Some(value)
        );
    }
    let half = DynTensor::from(Tensor::from([bf16::from_f32(1.5)]));
    assert_eq!(Static::from_tensor(&half), Some(Static::F32(1.5)));
    assert_eq!(Static::from_tensor(&Tensor::from([1, 2]).into()), None);
    assert_eq!(
        Static::from_tensor(&Tensor::scalar(Complex::new(1f32, 0.0)).into()),
        None
    );
    assert_eq!(Static::Int(1 << 64).to_tensor(), None);
}
