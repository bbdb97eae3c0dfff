//! The standard traits of the small public types.

use extype::{Dims, F8E4M3, F8E5M2, Leaf, Tensor, TypeSpec, shape, spec_of};

use crate::floats;

#[test]
fn eight_bit_floats_order_convert_and_display_as_numbers() {
    let [low, high] = [-2.0, 1.5].map(F8E4M3::from_f32);
    assert!(low < high);
    assert_eq!(
        F8E5M2::from_f32(f32::NAN).partial_cmp(&F8E5M2::default()),
        None
    );
    assert_eq!((f32::from(low), f64::from(high)), (-2.0, 1.5));
    assert_eq!(format!("{low} {high:.2}"), "-2 1.50");
}

#[test]
fn dims_compare_and_serve_as_an_argument() {
    let tensor = floats(&[2, 3]);
    assert_eq!(Leaf::dims(&tensor), Dims::from([2, 3]));
    assert_ne!(Leaf::dims(&tensor), Dims::from([3, 2]));
    assert_eq!(Tensor::zeros(Leaf::dims(&tensor)).unwrap(), tensor);
}

#[test]
fn a_leaf_spec_displays_as_what_it_holds() {
    let leaves = spec_of(&(floats(&[2]), shape![_, 3])).leaf_specs();
    assert_eq!(
        leaves
            .iter()
            .map(|(_, leaf)| leaf.to_string())
            .collect::<Vec<_>>(),
        ["f32[2]", "[_, 3]"]
    );
}

#[test]
fn an_error_keeps_its_source_through_a_clone() {
    use std::error::Error as _;
    use std::io;

    let error =
        extype::Error::from(io::Error::new(io::ErrorKind::NotFound, "no such tensor")).clone();
    assert_eq!(format!("{error:?}"), "no such tensor (NotFound)");
    assert_eq!(
        error
            .source()
            .unwrap()
            .downcast_ref::<io::Error>()
            .unwrap()
            .kind(),
        io::ErrorKind::NotFound
    );
    assert_eq!(
        format!("{:?}", extype::Error::other("too loud")),
        "too loud (Other)"
    );
    assert!(
        extype::Error::new(extype::ErrorKind::Shape, "odd")
            .source()
            .is_none()
    );
}
