use std::sync::Arc;

use extype::{DType, DynTensor, ErrorKind, F8E4M3, F8E5M2, Tensor};
use extype_tests::strategies::{any_tensor, seeded};
use proptest::prelude::*;

use crate::{fails, floats};

#[test]
fn constructors_are_row_major() {
    let matrix = Tensor::from([[1, 2, 3], [4, 5, 6]]);
    assert_eq!(
        (matrix.dtype(), matrix.dims(), matrix.as_slice()),
        (DType::I32, &[2, 3][..], &[1, 2, 3, 4, 5, 6][..])
    );
    assert_eq!(matrix.view()[[1, 0]], 4);
    assert!(Tensor::scalar(1u8).dims().is_empty());
    assert_eq!(
        Tensor::<String>::zeros([2]).unwrap(),
        Tensor::from(["", ""])
    );
}

#[test]
fn views_and_conversions_share_the_memory() {
    let elements = vec![1, 2, 3, 4, 5, 6];
    let start = elements.as_ptr();
    let matrix = Tensor::from_vec(elements, [3, 2]).unwrap();
    let through_dyn = Tensor::<i32>::try_from(DynTensor::from(matrix.clone())).unwrap();
    for same in [
        matrix.reshape([6]).unwrap(),
        matrix.slice(0..1).unwrap(),
        through_dyn,
    ] {
        assert_eq!(same.as_slice().as_ptr(), start);
    }
    assert_eq!(
        matrix.index(2).unwrap().as_slice().as_ptr(),
        start.wrapping_add(4)
    );
    assert_eq!(matrix.slice(1..2).unwrap().into_vec(), [3, 4]);
    let elements = matrix.into_vec();
    assert_eq!(elements.as_ptr(), start);
}

#[test]
fn a_foreign_owner_lives_as_long_as_any_part() {
    let owner: Arc<[u8]> = Arc::from([1, 2, 3, 4]);
    let row = Tensor::from_owner(owner.clone(), [2, 2])
        .unwrap()
        .index(1)
        .unwrap();
    assert_eq!(
        (Arc::strong_count(&owner), row.as_slice()),
        (2, &[3, 4][..])
    );
    drop(row);
    assert_eq!(Arc::strong_count(&owner), 1);
}

#[test]
fn bad_arguments_are_errors() {
    use ErrorKind::{DType as Type, Index, Invalid, Shape};
    fails(
        Tensor::from_vec(vec![1; 5], [2, 3]),
        Shape,
        "expected 6 elements for shape [2, 3], found 5",
    );
    fails(
        floats(&[2]).index(2),
        Index,
        "expected an index below 2, found 2",
    );
    fails(
        floats(&[2]).slice(1..3),
        Index,
        "expected a range within 0..2, found 1..3",
    );
    fails(
        floats(&[]).index(0),
        Shape,
        "expected a tensor with an axis 0, found shape []",
    );
    fails(
        Tensor::<f64>::try_from(DynTensor::from(floats(&[1]))),
        Type,
        "expected dtype f64, found f32",
    );
    fails(
        DynTensor::from_bytes(DType::I16, [2], &[0; 3]),
        Shape,
        "expected 4 bytes for i16[2], found 3",
    );
    let two = DynTensor::from_bytes(DType::Bool, [2], &[1, 2]);
    fails(
        two,
        Invalid,
        "expected 0 or 1 for the bool at element 1, found 2",
    );
}

#[test]
fn equality_neither_broadcasts_nor_matches_nan() {
    assert_ne!(floats(&[1]), floats(&[3]));
    assert_ne!(floats(&[0, 2]), floats(&[0, 3]));
    assert_eq!(Tensor::from([0.0]), Tensor::from([-0.0]));
    assert_ne!(Tensor::from([0i32]).as_dyn(), Tensor::from([0u32]).as_dyn());
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_float()) {
        let nan = Tensor::from([f64::NAN]).as_dyn().cast(dtype).unwrap();
        assert_ne!(nan, nan.clone());
    }
}

#[test]
fn debug_shows_a_few_elements() {
    assert_eq!(
        format!("{:?}", Tensor::from([[1.0f32, 2.5]])),
        "f32[1, 2] [1.0, 2.5]"
    );
    let million = Tensor::<u8>::zeros([1000, 1000]).unwrap();
    assert_eq!(
        format!("{million:?}"),
        "u8[1000, 1000] [0, 0, 0, 0, 0, 0, 0, 0, … 999992 more]"
    );
    assert!(format!("{:?}", Tensor::scalar("x".repeat(10_000))).len() < 120);
}

#[test]
fn dtypes_parse_in_three_spellings_and_no_others() {
    for &dtype in DType::ALL {
        for text in [
            dtype.name(),
            &dtype.name().to_uppercase(),
            dtype.long_name(),
        ] {
            assert_eq!(text.parse::<DType>().unwrap(), dtype);
        }
    }
    assert_eq!("F8_E4M3".parse::<DType>().unwrap(), DType::F8E4M3);
    for text in [
        "",
        "float",
        "f32 ",
        "i8_",
        "U8_",
        "c128_",
        "float8_e4m3fnuz",
    ] {
        assert_eq!(
            text.parse::<DType>().unwrap_err().kind(),
            ErrorKind::DType,
            "{text}"
        );
    }
}

#[test]
fn eight_bit_floats_have_their_published_values() {
    let e4m3 = [
        (0x01, 1.0 / 512.0),
        (0x08, 1.0 / 64.0),
        (0x38, 1.0),
        (0x7e, 448.0),
        (0xc4, -3.0),
    ];
    for (bits, value) in e4m3 {
        assert_eq!(F8E4M3::from_bits(bits).to_f32(), value);
    }
    assert!(F8E4M3::from_bits(0x7f).to_f32().is_nan() && F8E4M3::from_f32(465.0).to_f32().is_nan());
    for (value, nearest) in [
        (1.0625, 1.0),
        (1.1875, 1.25),
        (464.0, 448.0),
        (1.0 / 1024.0, 0.0),
    ] {
        assert_eq!(F8E4M3::from_f32(value).to_f32(), nearest);
    }
    assert_eq!(
        [61439.0, 61440.0].map(|x| F8E5M2::from_f32(x).to_f32()),
        [57344.0, f32::INFINITY]
    );
    for bits in 0..=u8::MAX {
        // E5M2 is the upper byte of an IEEE half.
        let (half, wide) = (
            extype::f16::from_bits(u16::from(bits) << 8).to_f32(),
            F8E5M2::from_bits(bits).to_f32(),
        );
        assert!(if half.is_nan() {
            wide.is_nan()
        } else {
            wide == half && F8E5M2::from_f32(half).to_bits() == bits
        });
        let value = F8E4M3::from_bits(bits).to_f32();
        assert!(bits & 0x7f == 0x7f || F8E4M3::from_f32(value).to_bits() == bits);
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn every_dtype_survives_its_bytes_and_a_reshape(tensor in any_tensor(0..=5)) {
        prop_assert_eq!(&tensor.reshape([tensor.len()])?.reshape(tensor.dims())?, &tensor);
        match tensor.as_bytes() {
            Some(bytes) => prop_assert_eq!(&DynTensor::from_bytes(tensor.dtype(), tensor.dims(), bytes)?, &tensor),
            None => prop_assert_eq!(tensor.dtype(), DType::String),
        }
    }
}

#[test]
fn rows_keep_their_width_when_there_are_none() {
    assert_eq!(
        Tensor::from_rows(vec![[1, 2], [3, 4], [5, 6]]),
        Tensor::from([[1, 2], [3, 4], [5, 6]])
    );
    assert_eq!(Tensor::from_rows(Vec::<[f32; 4]>::new()).dims(), [0, 4]);
    assert_eq!(Tensor::<f32>::from_rows([[], []]).dims(), [2, 0]);
}

#[test]
fn dims_that_change_between_reads_are_read_once() {
    struct Growing(std::cell::Cell<bool>);
    impl AsRef<[usize]> for Growing {
        fn as_ref(&self) -> &[usize] {
            if self.0.replace(true) {
                &[1 << 20]
            } else {
                &[2]
            }
        }
    }
    let dims = || Growing(false.into());
    assert_eq!(Tensor::<u8>::zeros(dims()).unwrap().dims(), [2]);
    assert_eq!(
        DynTensor::from_bytes(DType::U8, dims(), &[1, 2])
            .unwrap()
            .dims(),
        [2]
    );
    assert_eq!(Tensor::from_vec(vec![1, 2], dims()).unwrap().dims(), [2]);
    assert_eq!(floats(&[1, 2]).reshape(dims()).unwrap().dims(), [2]);
}

#[test]
fn the_quick_casts_of_weights_agree_with_the_general_one() -> extype::Result<()> {
    // Each upper half of an `f32`, with lower halves on both sides of each dtype's ties.
    let lower = [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001];
    let all =
        (0..=0xffff).flat_map(|upper: u32| lower.map(|lower| f32::from_bits(upper << 16 | lower)));
    for (dtype, too_large) in [
        (DType::F16, 65520.0),
        (DType::BF16, f32::from_bits(0x7f7f_8000)),
    ] {
        let fitting: Vec<f32> = all
            .clone()
            .filter(|x| x.abs() < too_large || x.is_infinite())
            .collect();
        let len = fitting.len();
        let wide = DynTensor::from(Tensor::from_vec(fitting, [len])?);
        let narrow = wide.cast(dtype)?;
        assert!(narrow.as_bytes() == wide.cast(DType::F64)?.cast(dtype)?.as_bytes());
        assert!(
            narrow.cast(DType::F32)?.as_bytes()
                == narrow.cast(DType::F64)?.cast(DType::F32)?.as_bytes()
        );
        let error = Tensor::from([f32::NAN, -too_large])
            .as_dyn()
            .cast(dtype)
            .unwrap_err();
        assert!(
            error.to_string().starts_with("expected element 1 to fit"),
            "{error}"
        );
    }
    Ok(())
}

#[test]
fn a_cast_rounds_and_never_overflows() {
    let cast = |value: f64, dtype| {
        Tensor::from([0.0, value])
            .as_dyn()
            .cast(dtype)?
            .cast(DType::F64)
    };
    let pair = |value: f64| DynTensor::from(Tensor::from([0.0, value]));
    assert_eq!(cast(65519.0, DType::F16).unwrap(), pair(65504.0));
    assert_eq!(cast(1e-30, DType::F16).unwrap(), pair(0.0));
    assert_eq!(
        cast(f64::NEG_INFINITY, DType::F16).unwrap(),
        pair(f64::NEG_INFINITY)
    );
    fails(
        cast(-1e9, DType::F16),
        ErrorKind::DType,
        "expected element 1 to fit f16, found -1000000000.0",
    );
    fails(
        cast(500.0, DType::F8E4M3),
        ErrorKind::DType,
        "expected element 1 to fit f8e4m3, found 500.0",
    );
    assert!(cast(1e39, DType::F32).is_err() && cast(1e39, DType::C64).is_err());
    assert!(Tensor::from([70_000]).as_dyn().cast(DType::F16).is_err());
}

#[test]
fn any_axis_can_be_sliced() {
    let matrix = Tensor::from([[1, 2, 3], [4, 5, 6]]);
    assert_eq!(
        matrix.slice_axis(1, 1..3).unwrap(),
        Tensor::from([[2, 3], [5, 6]])
    );
    assert_eq!(
        matrix.slice_axis(1, 0..3).unwrap().as_slice().as_ptr(),
        matrix.as_slice().as_ptr()
    );
    fails(
        matrix.slice_axis(2, 0..1),
        ErrorKind::Shape,
        "expected a tensor with an axis 2, found shape [2, 3]",
    );
}

#[test]
fn a_cast_takes_the_nearest_value_just_beside_a_tie() {
    let cast = |from: DynTensor, dtype| {
        from.cast(dtype)
            .unwrap()
            .cast(DType::F64)
            .unwrap()
            .as_slice::<f64>()
            .unwrap()[0]
    };
    let tiny = 2f64.powi(-40);
    for (dtype, step) in [
        (DType::F16, -10),
        (DType::BF16, -7),
        (DType::F8E4M3, -3),
        (DType::F8E5M2, -2),
    ] {
        let step = 2f64.powi(step);
        // A tie goes to the even neighbour: down from the first, up from the second.
        let cases = [
            (0.5, tiny, 1.0),
            (0.5, 0.0, 0.0),
            (0.5, -tiny, 0.0),
            (1.5, -tiny, 1.0),
            (1.5, 0.0, 2.0),
        ];
        for (sign, (tie, nudge, nearest)) in [1.0, -1.0]
            .into_iter()
            .flat_map(|sign| cases.map(|case| (sign, case)))
        {
            let value = Tensor::scalar(sign * (1.0 + tie * step + nudge));
            assert_eq!(
                cast(value.into(), dtype),
                sign * (1.0 + nearest * step),
                "{dtype} {tie} {nudge}"
            );
        }
    }
    // Written out, because under valgrind `value as f32` rounds twice.
    let (base, tie) = (1i64 << 60, 1 << 36);
    let inexact = [
        (base + tie + 1, base + 2 * tie),
        (base + tie, base),
        (-base - 3 * tie + 1, -base - 2 * tie),
    ];
    for (value, nearest) in inexact
        .into_iter()
        .chain([i64::MIN, 0, -7].map(|exact| (exact, exact)))
    {
        assert_eq!(
            cast(Tensor::scalar(value).into(), DType::F32),
            nearest as f64
        );
        assert_eq!(cast(Tensor::scalar(value).into(), DType::F64), value as f64);
    }
}

#[test]
fn a_cast_refuses_what_it_would_lose() {
    let cast = |from: &DynTensor, dtype| from.cast(dtype).map(drop);
    let (half, complex) = (
        Tensor::scalar(0.5),
        Tensor::scalar(extype::Complex::new(1f32, 2.0)),
    );
    fails(
        cast(half.as_dyn(), DType::I32),
        ErrorKind::DType,
        "expected element 0 to fit i32, found 0.5",
    );
    fails(
        cast(half.as_dyn(), DType::String),
        ErrorKind::DType,
        "cannot cast f64 to string",
    );
    fails(
        cast(complex.as_dyn(), DType::F32),
        ErrorKind::DType,
        "cannot cast c64 to f32",
    );
    assert_eq!(
        complex.as_dyn().cast(DType::C128).unwrap(),
        Tensor::scalar(extype::Complex::new(1f64, 2.0)).into()
    );
}

#[test]
fn large_tensors_differ_by_their_last_element() {
    let mut elements = vec![0f32; 1 << 20];
    elements[(1 << 20) - 1] = 1.0;
    assert!(Tensor::from(elements) != floats(&[1 << 20]));
    assert!(floats(&[2, 0]).is_empty() && !floats(&[]).is_empty());
    assert!(DynTensor::from_bytes(DType::Bool, [2], &[2, 2]).is_err());
}
