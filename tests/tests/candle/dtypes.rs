use candle_core::{DType as CandleDType, Device, Tensor as CandleTensor};
use extype::{
    DType, DynTensor, ErrorKind, ExtensionType, Leaf, Tensor, TensorSpec, TypeSpec, tree,
};

#[test]
fn each_dtype_crosses_unchanged_or_is_refused_by_name() {
    use DType::*;
    let shared = [U8, U32, I16, I32, I64, F16, BF16, F32, F64, F8E4M3];
    for &dtype in DType::ALL {
        if !shared.contains(&dtype) {
            let error = CandleTensor::from_dyn(DynTensor::zeros(dtype, [2]).unwrap()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::DType);
            assert!(
                error
                    .to_string()
                    .ends_with(&format!("f8e4m3), found {dtype}")),
                "{error}"
            );
            continue;
        }
        let host = DynTensor::from(Tensor::from([[1, 2, 3], [4, 5, 6]]))
            .cast(dtype)
            .unwrap();
        let leaf = CandleTensor::from_dyn(host.clone()).unwrap();
        assert_eq!(
            (leaf.dtype().as_str(), Leaf::dtype(&leaf)),
            (dtype.name(), dtype)
        );
        assert_eq!(leaf.to_dyn().unwrap(), host);

        let fill = DynTensor::from(Tensor::scalar(7)).cast(dtype).unwrap();
        let padded = Leaf::pad(
            &Leaf::gather(&leaf, &[1]).unwrap(),
            &[(0, 0), (1, 0)],
            &fill,
        )
        .unwrap();
        let stacked = <CandleTensor as Leaf>::stack(&[&padded, &padded]).unwrap();
        let expected = DynTensor::from(Tensor::from([[[7, 4, 5, 6]]; 2]))
            .cast(dtype)
            .unwrap();
        assert_eq!(stacked.to_dyn().unwrap(), expected);
    }
}

#[derive(Clone, Debug, ExtensionType)]
struct Bytes {
    #[extype(dtype = u8)]
    data: CandleTensor,
}

#[test]
fn candles_own_formats_are_never_taken_for_bytes() {
    let bytes = CandleTensor::new(&[1u8, 2], &Device::Cpu).unwrap();
    assert!(Bytes::new(bytes.clone()).is_ok());
    for dtype in [
        CandleDType::F4,
        CandleDType::F6E2M3,
        CandleDType::F6E3M2,
        CandleDType::F8E8M0,
    ] {
        let odd = CandleTensor::from_raw_buffer(&[1, 2], dtype, &[2], &Device::Cpu).unwrap();
        let errors = [
            Bytes::new(odd.clone()).unwrap_err(),
            TensorSpec::new(DType::U8, [2]).check(&odd).unwrap_err(),
            tree::flatten(&odd).unwrap_err(),
            <CandleTensor as Leaf>::stack(&[&bytes, &odd]).unwrap_err(),
            Leaf::concat(&[&bytes, &odd], 0).unwrap_err(),
            Leaf::slice_axis(&odd, 0, 0..1).unwrap_err(),
            Leaf::index(&odd, 0).unwrap_err(),
            Leaf::gather(&odd, &[0]).unwrap_err(),
            Leaf::pad(&odd, &[(1, 0)], &Tensor::scalar(0u8).into()).unwrap_err(),
        ];
        for error in errors {
            assert!(
                error
                    .to_string()
                    .ends_with(&format!("found candle's {}", dtype.as_str())),
                "{error}"
            );
        }
        assert!(!Leaf::equal(&bytes, &odd));
    }
}

#[test]
fn a_candle_error_keeps_its_cause() {
    let row = CandleTensor::new(&[1f32, 2.0], &Device::Cpu).unwrap();
    let error = extype::Error::from(row.matmul(&row).unwrap_err());
    assert_eq!(error.kind(), ErrorKind::Backend);
    assert!(
        error
            .to_string()
            .starts_with("candle: shape mismatch in matmul"),
        "{error}"
    );
    assert!(
        std::error::Error::source(&error)
            .unwrap()
            .is::<candle_core::Error>()
    );
}
