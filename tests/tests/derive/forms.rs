//! Every form that a type and its attributes can take.

use extype::{ErrorKind, ExtensionType, Tensor, TypeSpec};

use crate::{assert_round_trip, failure, stored_names, zeros};

#[test]
fn structs_without_fields() {
    #[derive(Clone, ExtensionType)]
    struct Unit;
    #[derive(Clone, ExtensionType)]
    struct Braces {}
    #[derive(Clone, ExtensionType)]
    struct Parentheses();

    assert_round_trip(&UnitFields.build().unwrap());
    assert_round_trip(&BracesFields {}.build().unwrap());
    assert_round_trip(&ParenthesesFields().build().unwrap());
    assert_eq!(UnitSpec::new().unwrap(), Unit::new().unwrap().spec());
}

#[test]
fn the_fields_of_a_tuple_struct_are_numbered() {
    #[derive(Clone, Debug, ExtensionType)]
    struct One(Tensor<f32>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Two(u8, #[extype(shape = [{self.0}])] Tensor<f32>);

    assert_eq!(stored_names(&One::new(zeros(&[1])).unwrap()), ["0"]);
    let two = Two::new(1, zeros(&[1])).unwrap();
    assert_eq!((*two._0(), two.spec()._0()), (1, Some(1)));
    assert_eq!(failure(two.with_0(2)), (ErrorKind::Shape, "1".into()));
    let TwoFields(size, tensor) = two.into_fields();
    assert_eq!(tensor.dims(), [usize::from(size)]);
}

#[test]
fn an_enum_without_variants() {
    #[derive(Clone, ExtensionType)]
    enum Never {}
    #[derive(Clone, ExtensionType)]
    struct Holder(Option<Never>);

    assert_round_trip(&Holder::new(None).unwrap());
}

#[test]
fn cfg_is_resolved_before_the_derive() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Gated {
        #[cfg(not(test))]
        absent: DoesNotExist,
        #[cfg(test)]
        #[cfg_attr(test, extype(shape = [1]))]
        #[cfg_attr(not(test), extype(shape = [2]))]
        present: Tensor<f32>,
    }
    assert_round_trip(&Gated::new(zeros(&[1])).unwrap());
    assert_eq!(failure(Gated::new(zeros(&[2]))).1, "present");
}

#[test]
fn attribute_lists_may_be_empty_split_or_end_in_a_comma() {
    #[rustfmt::skip]
    #[derive(Clone, Debug, ExtensionType)]
    #[extype()]
    struct Loose {
        #[extype()]
        #[extype(shape = [1,],)]
        #[extype(rename = "b", dims(),)]
        a: Tensor<f32>,
    }
    assert_eq!(stored_names(&Loose::new(zeros(&[1])).unwrap()), ["b"]);
    assert_eq!(failure(Loose::new(zeros(&[2]))).1, "a");
}

#[test]
fn the_attributes_of_other_derives_stay_on_the_type() {
    #[derive(Clone, serde::Serialize, ExtensionType)]
    #[serde(rename_all = "UPPERCASE")]
    #[repr(C, align(16))]
    #[non_exhaustive]
    struct Both {
        #[serde(skip_serializing_if = "Option::is_none")]
        rate: Option<u8>,
    }
    assert_eq!(
        serde_json::to_string(&Both::new(Some(1)).unwrap()).unwrap(),
        r#"{"RATE":1}"#
    );
}

#[test]
fn a_type_with_drop_works_if_no_field_has_to_move() {
    #[derive(Clone, ExtensionType)]
    struct Guard(u8);
    impl Drop for Guard {
        fn drop(&mut self) {}
    }
    assert_eq!(Guard::new(1).unwrap().with_0(2).unwrap().into_fields().0, 2);
}

#[test]
fn field_types_are_judged_by_trait_and_not_by_spelling() {
    type Maybe = Option<Tensor<f32>>;
    macro_rules! list {
        ($element:ty) => { Vec<$element> };
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Spelled {
        #[extype(shape = [n])]
        alias: Maybe,
        #[extype(shape = [n])]
        projection: <Maybe as IntoIterator>::Item,
        #[extype(shape = [n])]
        call: list!(::extype::Tensor<f32>),
    }
    let value = Spelled::new(Some(zeros(&[2])), zeros(&[2]), vec![zeros(&[2])]).unwrap();
    assert_round_trip(&value);
    assert_eq!(failure(value.with_call(vec![zeros(&[3])])).1, "call[0]");
}

pub mod public {
    use extype::ExtensionType;

    #[derive(Clone, ExtensionType)]
    struct Secret(u8);

    #[derive(Clone, ExtensionType)]
    pub struct Open {
        #[extype(default = Secret(1))]
        secret: Secret,
    }
}

#[test]
fn a_public_type_may_hold_a_private_one() {
    let open = public::Open::new().unwrap();
    assert_round_trip(&open);
    assert!(public::Open::declared_spec().accepts(&open));
}
