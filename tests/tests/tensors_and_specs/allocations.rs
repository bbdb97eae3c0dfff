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
            allocations(
                || Tokens::new(value.ids.clone(), value.mask.clone(), String::new()).unwrap()
            ),
            0
        );
        assert_eq!(
            allocations(|| assert!(exact.accepts(&value) && declared.accepts(&value))),
            0
        );
        assert_eq!(allocations(|| assert!(!exact.accepts(&other))), 0);
        assert_eq!(
            allocations(|| (
                value.ids.reshape(dims).unwrap(),
                value.ids.slice(0..1).unwrap()
            )),
            0
        );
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
    let (first, rest) = (
        floats(&[1]),
        (0..9).map(|key| (key, tokens(&[2], "en"))).collect(),
    );
    let mut built = None;
    assert_eq!(allocations(|| built = Outer::new(first, rest).ok()), 0);
    let value = built.unwrap();
    let spec = spec_of(&value);
    assert_eq!(allocations(|| assert!(spec.accepts(&value))), 0);
}

#[test]
fn hand_written_names_allocate_nothing() {
    let row = TensorSpec::new(DType::F32, shape![batch @ .., n]);
    let (rows, value) = (
        SpecOf::<Vec<Tensor<f32>>>::any_length(row.clone()),
        vec![floats(&[2, 3]); 50],
    );
    assert_eq!(
        allocations(|| assert!(row.accepts(&value[0]) && rows.accepts(&value))),
        0
    );
}

#[test]
fn a_checked_call_and_the_newer_attributes_allocate_nothing() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = batch)]
    struct Limited {
        #[extype(shape = [batch @ 1..=8, 2 * half], values = 0..half, pad = -1)]
        first: Tensor<f32>,
        #[extype(len = batch)]
        units: Vec<()>,
    }
    #[extype::checked(shape = [n, d])]
    fn same(
        #[extype(shape = [n, d], values = 0..)] a: &Tensor<f32>,
        #[extype(shape = [n, {width}])] _b: Option<&Tensor<f32>>,
        #[extype(dims(batch = n))] _c: &[Limited],
        width: usize,
    ) -> extype::Result<Tensor<f32>> {
        a.reshape([n, d])
    }
    let zeros = Tensor::zeros([3, 4]).unwrap();
    let mut built = None;
    assert_eq!(
        allocations(|| built = Limited::new(zeros.clone(), vec![(); 3]).ok()),
        0
    );
    let limited = [built.unwrap()];
    assert_eq!(
        allocations(|| assert_eq!(extype::tree::dim_size(&limited, "half").unwrap(), 2)),
        0
    );
    assert_eq!(
        allocations(|| same(&zeros, Some(&zeros), &limited, 4).unwrap()),
        0
    );
}
