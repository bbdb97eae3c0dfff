//! The relations of specs whose shapes have dim names, on tensors that may be absent or many.

use extype::DType::F32;
use extype::{SpecOf, Tensor, TensorShape, TensorSpec, TypeSpec, shape};

use crate::floats;

type Three = (Vec<Tensor<f32>>, Tensor<f32>, Tensor<f32>);

fn three(shapes: [&TensorShape; 3]) -> SpecOf<Three> {
    let [many, second, third] = shapes.map(|shape| TensorSpec::new(F32, shape.clone()));
    (SpecOf::<Vec<Tensor<f32>>>::any_length(many), second, third).into()
}

fn x_of_3() -> TensorShape {
    shape![x].refine(&shape![3]).unwrap()
}

#[test]
fn a_tensor_that_may_be_absent_proves_no_two_others_equal() {
    let loose = three([&x_of_3(), &shape![x], &shape![3]]);
    let tied = three([&shape![n]; 3]);
    let value: Three = (vec![], floats(&[2]), floats(&[3]));
    assert!(loose.accepts(&value) && !tied.accepts(&value));
    assert!(!loose.is_subtype_of(&tied));
    assert!(three([&shape![3], &x_of_3(), &shape![x]]).is_subtype_of(&tied));
}

#[test]
fn a_name_is_one_size_on_an_axis_and_on_a_run_of_axes() {
    let sub = three([&shape![n], &shape![n @ .., 2], &shape![1]]);
    assert!(sub.is_subtype_of(&three([&shape![m], &shape![m @ .., 2], &shape![_]])));
}

fn triples<T>(items: &[T]) -> impl Iterator<Item = [&T; 3]> {
    let count = items.len();
    (0..count.pow(3))
        .map(move |at| [at % count, at / count % count, at / count / count].map(|at| &items[at]))
}

#[test]
fn every_relation_of_small_specs_agrees_with_their_values() {
    let shapes = [shape![3], shape![x], shape![y], x_of_3(), shape![x @ ..]];
    let tensors = [floats(&[2]), floats(&[3]), floats(&[3, 3])];
    let mut values = Vec::<Three>::new();
    for [first, second, third] in triples(&tensors) {
        for many in [
            vec![],
            vec![first.clone()],
            vec![first.clone(), third.clone()],
        ] {
            values.push((many, second.clone(), third.clone()));
        }
    }
    let fitting =
        |spec: &SpecOf<Three>| Vec::from_iter(values.iter().filter(|value| spec.accepts(*value)));
    let specs = Vec::from_iter(triples(&shapes).map(three));
    for a in &specs {
        let of_a = fitting(a);
        for b in &specs {
            let fits_b = |value: &&Three| b.accepts(*value);
            assert!(!a.is_subtype_of(b) || of_a.iter().all(fits_b), "{a} <: {b}");
            assert!(
                a.is_compatible_with(b) || !of_a.iter().any(fits_b),
                "{a} and {b}"
            );
            let merged = a.merge(b).unwrap();
            assert!(
                a.is_subtype_of(&merged) && b.is_subtype_of(&merged),
                "{a} and {b}"
            );
        }
    }
}
