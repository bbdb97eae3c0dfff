use std::collections::HashMap;

use extype::{DType, ExtensionType, SpecOf, Tensor, TensorSpec, TypeSpec, shape, spec_of};
use extype_tests::alloc::allocations;

use crate::{Tokens, floats, tokens};

#[test]
fn new_accepts_and_clone_allocate_nothing() {
    for dims in [&[3][..], &[2, 3], &[2, 2, 3], &[1, 2, 2, 3]] {
        let (value, other) = (tokens(dims, ""), tokens(&[7], ""));
        let (exact, declared) = (value.spec(), Tokens::declared_spec());
        assert_eq!(
            allocations(|| Tokens::new(value.ids.clone(), value.mask.clone(), String::new()).unwrap()),
            0
        );
        assert_eq!(allocations(|| assert!(exact.accepts(&value) && declared.accepts(&value))), 0);
        assert_eq!(allocations(|| assert!(!exact.accepts(&other))), 0);
        assert_eq!(allocations(|| (value.ids.reshape(dims).unwrap(), value.ids.slice(0..1).unwrap())), 0);
    }
}

#[test]
fn ties_arithmetic_and_maps_allocate_nothing() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Outer {
        #[extype(shape = [n])]
        first: Tensor<f32>,
        #[extype(dims(seq = 2 * n))]
        rest: HashMap<u8, Tokens>,
    }
    let (first, rest) = (floats(&[1]), (0..9).map(|key| (key, tokens(&[2], "en"))).collect());
    let mut built = None;
    assert_eq!(allocations(|| built = Outer::new(first, rest).ok()), 0);
    let value = built.unwrap();
    let spec = spec_of(&value);
    assert_eq!(allocations(|| assert!(spec.accepts(&value))), 0);
}

#[test]
fn hand_written_names_allocate_nothing() {
    let row = TensorSpec::new(DType::F32, shape![batch @ .., n]);
    let (rows, value) = (SpecOf::<Vec<Tensor<f32>>>::any_length(row.clone()), vec![floats(&[2, 3]); 50]);
    assert_eq!(allocations(|| assert!(row.accepts(&value[0]) && rows.accepts(&value))), 0);
}
