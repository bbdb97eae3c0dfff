//! Enums are unions.

use extype::{DType, ExtensionType, Tensor, TensorSpec, TypeSpec, shape};

use crate::{assert_round_trip, stored_names, zeros};

#[derive(Clone, Debug, ExtensionType)]
enum Input {
    Nothing,
    RGBImage(#[extype(pad = 1)] Tensor<f32>),
    Pair(Tensor<f32>, #[extype(rename = "second")] Tensor<f32>),
    Text {
        #[extype(rename = "input_ids")]
        ids: Tensor<f32>,
        #[extype(opaque, default)]
        source: std::path::PathBuf,
        #[extype(flatten)]
        extra: Option<Box<Self>>,
    },
}

fn inputs() -> [Input; 4] {
    let pair = Input::Pair(zeros(&[1]), zeros(&[2]));
    let text = Input::Text {
        ids: zeros(&[3]),
        source: "a".into(),
        extra: Some(Box::new(pair.clone())),
    };
    [Input::Nothing, Input::RGBImage(zeros(&[2])), pair, text]
}

#[test]
fn every_variant_form_is_walked_and_equals_only_itself() {
    for (i, a) in inputs().iter().enumerate() {
        assert_round_trip(a);
        for (j, b) in inputs().iter().enumerate() {
            assert_eq!(a == b, i == j);
        }
    }
}

#[test]
fn variants_and_a_lone_tuple_field_add_nothing_to_stored_names() {
    let names = inputs().map(|input| stored_names(&input));
    assert_eq!(
        names,
        [
            &[][..],
            &[""],
            &["0", "second"],
            &["input_ids", "0", "second"]
        ]
    );
}

#[test]
fn the_spec_has_a_constructor_for_each_variant() {
    let image = InputSpec::rgb_image(TensorSpec::new(DType::F32, shape![_])).unwrap();
    let either = image.merge(&InputSpec::nothing().unwrap()).unwrap();
    assert_eq!(
        inputs().map(|input| either.accepts(&input)),
        [true, true, false, false]
    );
    assert!(InputSpec::rgb_image(TensorSpec::new(DType::I8, shape![_])).is_err());
}

#[test]
fn constructors_avoid_keywords_and_each_other() {
    #[derive(Clone, Debug, ExtensionType)]
    #[repr(u8)]
    enum Word {
        Type = 70,
        Crate = 3,
        Gen,
        Merge,
        Io,
        IO,
    }
    let specs = [
        WordSpec::r#type,
        WordSpec::crate_,
        WordSpec::r#gen,
        WordSpec::merge,
        WordSpec::io,
        WordSpec::io_,
    ];
    let words = [
        Word::Type,
        Word::Crate,
        Word::Gen,
        Word::Merge,
        Word::Io,
        Word::IO,
    ];
    assert_eq!(
        specs.map(|spec| spec().unwrap()),
        words.clone().map(|word| word.spec())
    );
    assert!(
        Word::Io
            .spec()
            .merge(&Word::Merge.spec())
            .unwrap()
            .accepts(&Word::Merge)
    );
    words.iter().for_each(assert_round_trip);
}

#[test]
fn variants_may_be_named_like_associated_types() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Named {
        Spec(u8),
        SpecInput,
    }
    assert_round_trip(&Named::Spec(1));
    assert_round_trip(&Named::SpecInput);
}
