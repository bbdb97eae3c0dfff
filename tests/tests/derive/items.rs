//! What the derive generates for a plain struct.

use std::collections::HashSet;

use extype::{DType, ErrorKind, ExtensionType, Tensor, TensorSpec, TypeSpec, shape};

use crate::{assert_round_trip, failure};

#[derive(Clone, Debug, ExtensionType)]
struct Masked {
    #[extype(shape = [n])]
    values: Tensor<f32>,
    #[extype(shape = [n])]
    mask: Tensor<bool>,
    unit: String,
}

fn masked(values: [f32; 2]) -> Masked {
    Masked::new(
        Tensor::from(values),
        Tensor::from([true, false]),
        "m".into(),
    )
    .unwrap()
}

#[test]
fn new_takes_the_fields_in_order_and_getters_lend_them() {
    let value = masked([1.0, 2.0]);
    assert_eq!(value.values().as_slice(), [1.0, 2.0]);
    assert_eq!(value.mask().as_slice(), [true, false]);
    assert_eq!(value.unit(), "m");
    assert_round_trip(&value);
}

#[test]
fn every_way_in_is_checked() {
    let (values, mask) = (Tensor::from([1.0, 2.0]), Tensor::from([true]));
    let expected = (ErrorKind::Shape, "mask".to_owned());
    assert_eq!(
        failure(Masked::new(values.clone(), mask.clone(), String::new())),
        expected
    );
    assert_eq!(
        failure(masked([1.0, 2.0]).with_mask(mask.clone())),
        expected
    );
    assert_eq!(
        failure(
            MaskedFields {
                values,
                mask,
                unit: String::new()
            }
            .build()
        ),
        expected
    );
}

#[test]
fn a_setter_leaves_the_original() {
    let original = masked([1.0, 2.0]);
    assert_eq!(
        original.with_values(Tensor::from([3.0, 4.0])).unwrap(),
        masked([3.0, 4.0])
    );
    assert_eq!(original, masked([1.0, 2.0]));
}

#[test]
fn fields_change_together_through_into_fields() {
    let fields = masked([1.0, 2.0]).into_fields();
    let shorter = MaskedFields {
        values: Tensor::from([5.0]),
        mask: Tensor::from([true]),
        ..fields
    };
    assert_eq!(shorter.build().unwrap().unit(), "m");
}

#[test]
fn equality_covers_elements_and_statics() {
    let value = masked([1.0, 2.0]);
    assert_eq!(value, masked([1.0, 2.0]));
    assert_ne!(value, masked([1.0, 3.0]));
    assert_ne!(value, value.with_unit("km".into()).unwrap());
    let nan = masked([1.0, f32::NAN]);
    assert_ne!(nan, nan.clone());
}

#[test]
fn a_spec_is_built_from_field_specs_and_gives_them_back() {
    let (values, mask) = (
        TensorSpec::new(DType::F32, shape![2]),
        TensorSpec::new(DType::Bool, shape![2]),
    );
    let spec = MaskedSpec::new(values, mask, "m".into()).unwrap();
    assert_eq!(spec, masked([1.0, 2.0]).spec());
    assert_eq!(spec.values().dtype(), Some(DType::F32));
    assert_eq!(spec.mask().dtype(), Some(DType::Bool));
    assert_eq!(spec.unit().as_deref(), Some("m"));
    assert_eq!(Masked::declared_spec().unit(), None);
}

#[test]
fn a_spec_that_no_value_fits_is_refused() {
    let (values, mask) = (
        TensorSpec::new(DType::F32, shape![2]),
        TensorSpec::new(DType::Bool, shape![3]),
    );
    assert_eq!(
        failure(MaskedSpec::new(values, mask, "m".into())).0,
        ErrorKind::Shape
    );
}

#[test]
fn a_spec_is_hashed_printed_shared_and_serialized() {
    let spec = masked([1.0, 2.0]).spec();
    let specs = HashSet::from([
        spec.clone(),
        masked([3.0, 4.0]).spec(),
        Masked::declared_spec(),
    ]);
    assert_eq!(specs.len(), 2);
    assert_eq!(spec.to_string(), spec.erase().to_string());
    assert_eq!(format!("{spec:?}"), spec.to_string());

    let json =
        std::thread::scope(|scope| scope.spawn(|| serde_json::to_string(&spec)).join()).unwrap();
    assert_eq!(
        serde_json::from_str::<MaskedSpec>(&json.unwrap()).unwrap(),
        spec
    );
    let other = serde_json::to_string(&spec.values()).unwrap();
    assert!(serde_json::from_str::<MaskedSpec>(&other).is_err());
}
