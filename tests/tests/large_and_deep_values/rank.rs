//! An ndarray can have more axes than `MAX_RANK`.

use extype::{
    ErrorKind, ExtensionType, Field, Tensor, TensorSpec, TypeSpec, batch, safetensors, shape,
};
use extype::{spec_of, tree};
use ndarray::{ArcArray, ArrayD, IxDyn};

/// Ones, but for a 2 on one axis.
fn array(rank: usize, two_at: usize) -> ArrayD<f32> {
    ArrayD::zeros(Vec::from_iter(
        (0..rank).map(|axis| 1 + usize::from(axis == two_at)),
    ))
}

#[derive(Clone, Debug, ExtensionType)]
struct Rows {
    #[extype(shape = [batch @ .., width])]
    values: ArrayD<f32>,
}

#[test]
fn fallible_calls_refuse_it() {
    fn refused<T: Field>(value: &T) {
        let errors = [
            batch::stack([value]).err(),
            batch::concat([value]).err(),
            batch::pad_stack([value]).err(),
            batch::index(value, 0).err(),
            batch::slice(value, 0..1).err(),
            batch::gather(value, &[0]).err(),
            safetensors::to_bytes(value).err(),
            spec_of(value).batched(None).err(),
        ];
        assert_eq!(
            errors.map(|error| error.map(|error| error.kind())),
            [Some(ErrorKind::Limit); 8]
        );
        let json = serde_json::to_string(&spec_of(value).erase());
        assert!(json.unwrap_err().to_string().contains("at most 64 axes"));
    }
    for rank in [65, 300] {
        let array = array(rank, 0);
        refused(&array);
        refused(&ArcArray::<f32, IxDyn>::from(array.clone()));
        refused(&Tensor::from(array.clone()));
        assert_eq!(
            tree::diff(&array, &array)[0].kind(),
            extype::DifferenceKind::Unreadable
        );
        let errors = [
            tree::flatten(&array).err(),
            tree::to_named(&array).err(),
            Rows::new(array).err(),
        ];
        assert_eq!(
            errors.map(|error| error.map(|error| error.kind())),
            [Some(ErrorKind::Limit); 3]
        );
    }
    assert!(Rows::new(array(64, 0)).is_ok());

    #[derive(Clone, Debug, ExtensionType)]
    struct Ours(#[extype(shape = [..])] Tensor<f32>);
    assert_eq!(
        Ours::new(array(65, 0).into()).unwrap_err().kind(),
        ErrorKind::Limit
    );
    assert!(Ours::new(array(64, 0).into()).is_ok());
}

#[test]
fn specs_answer_rightly() {
    let arrays = [(64, 63), (65, 0), (65, 64), (65, 99), (300, 0), (300, 299)]
        .map(|(rank, at)| array(rank, at));
    for a in &arrays {
        for b in &arrays {
            let (ours, theirs) = (spec_of(a), spec_of(b));
            let answers = [
                ours.accepts(b),
                ours.is_subtype_of(&theirs),
                ours.is_compatible_with(&theirs),
            ];
            assert_eq!(answers, [a == b; 3]);
            assert_eq!(ours.check(b).is_ok(), a == b);
            let mut widened = ours.clone();
            widened.merge_from(&theirs).unwrap();
            for merged in [ours.merge(&theirs).unwrap(), widened] {
                assert!(merged.accepts(a) && merged.accepts(b), "{merged}");
            }
        }
    }
}

#[test]
fn hand_written_names_reach_every_axis() {
    let value = (array(65, 64), array(65, 64));
    let named = TensorSpec::any().with_shape(shape![lead @ .., last]);
    let both = extype::SpecOf::<(ArrayD<f32>, ArrayD<f32>)>::from((named.clone(), named));
    assert_eq!(both.check(&value).unwrap().get("last"), Some(2));
    assert!(
        both.is_compatible_with(
            &(spec_of(&value.0), TensorSpec::any()).into() as &extype::SpecOf<_>
        )
    );
    assert!(!both.accepts(&(array(65, 64), array(65, 63))));
}
