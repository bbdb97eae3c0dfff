//! The user's names do not disturb generated code, nor ours the user's.

use extype::{ExtensionType, Tensor};

use crate::{assert_round_trip, failure, stored_names, zeros};

#[test]
fn raw_and_non_ascii_identifiers() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Größe {
        #[extype(shape = [r#in, länge])]
        r#type: Tensor<f32>,
        höhe: Tensor<f32>,
        r#gen: u8,
    }
    let value = GrößeFields {
        r#type: zeros(&[1, 2]),
        höhe: zeros(&[]),
        r#gen: 1,
    }
    .build()
    .unwrap();
    assert_eq!(stored_names(&value), ["type", "höhe"]);
    assert_eq!(
        (value.r#type().dims(), value.spec().r#gen()),
        (&[1, 2][..], Some(1))
    );
    assert_eq!(failure(value.with_type(zeros(&[]))).1, "type");
    assert!(
        Größe::declared_spec()
            .to_string()
            .contains("type: f32[in, länge]")
    );
}

#[allow(dead_code, non_camel_case_types, non_upper_case_globals, unused_macros)]
mod hostile {
    #![no_implicit_prelude]

    struct Result;
    struct Option;
    struct Ok;
    struct Err;
    struct Some;
    struct None;
    struct String;
    struct usize;
    struct bool;
    struct u64;
    struct f32;
    struct PhantomData;
    trait Clone {}
    trait Default {}
    trait Field {}
    mod core {}
    mod std {}
    mod extype {}
    macro_rules! unreachable {
        () => {};
    }

    // A `let` or a parameter of any of these names would be a pattern.
    const index: () = ();
    const source: () = ();
    const fields: () = ();
    const field: () = ();
    const other: () = ();
    const value: () = ();
    const copy: () = ();
    const spec: () = ();
    const hasher: () = ();
    const f: () = ();

    #[derive(::core::clone::Clone, ::extype::ExtensionType)]
    #[extype(validate = Self::validate)]
    pub struct Record<S, H, D> {
        #[extype(shape = [rest @ .., n, 2 * n, {self.size}], dtype = f32, pad = -1)]
        tensor: ::extype::DynTensor,
        #[extype(default)]
        size: u8,
        #[extype(opaque, default = 1)]
        tag: u8,
        parameters: (S, H, D),
    }

    impl<S, H, D> Record<S, H, D> {
        fn validate(&self) -> ::core::result::Result<(), u8> {
            ::core::result::Result::Ok(())
        }
    }

    #[derive(::core::clone::Clone, ::extype::ExtensionType)]
    pub enum Union {
        Some(Record<u8, u8, u8>),
        None,
    }

    pub fn shape() -> ::extype::TensorShape {
        ::extype::shape![rest @ .., n, _, 2]
    }
}

#[test]
fn no_prelude_and_its_names_taken() {
    let record = hostile::Record::new(zeros(&[1, 2, 0]).into(), (1, 2, 3)).unwrap();
    assert_round_trip(&hostile::Union::Some(record));
    assert_round_trip(&hostile::Union::None);
    assert_eq!(hostile::shape().to_string(), "[rest @ .., n, _, 2]");
}

#[test]
fn fields_and_methods_named_like_ours() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Clash {
        source: u8,
        fields: u8,
        index: u8,
        build: u8,
        eq: u8,
        fmt: u8,
        hash: u8,
        default: u8,
        serialize: u8,
    }
    #[allow(dead_code)]
    impl Clash {
        fn clone(&self) {}
        fn spec(&self) {}
        fn __node(&self) {}
        fn __info() {}
        fn __describe() {}
    }
    let value = Clash::new(0, 1, 2, 3, 4, 5, 6, 7, 8)
        .unwrap()
        .with_eq(9)
        .unwrap();
    assert_round_trip(&value);
    assert_eq!(ExtensionType::spec(&value).eq(), Some(9));
}

#[test]
fn a_field_named_like_a_constant() {
    #[allow(non_snake_case)]
    #[derive(Clone, Debug, ExtensionType)]
    struct Sized<const N: usize> {
        N: u8,
    }
    assert_eq!(*Sized::<1>::new(2).unwrap().with_N(3).unwrap().N(), 3);
}

#[test]
fn types_named_like_ours() {
    #[derive(Clone, ExtensionType)]
    struct Node<Source, Fields>(Source, Fields);
    #[derive(Clone, ExtensionType)]
    #[extype(spec = RecordSignature)]
    struct Record(Node<u8, RecordSpec>);
    #[derive(Clone, ExtensionType)]
    struct RecordSpec;

    assert_round_trip(&Record::new(Node(1, RecordSpec)).unwrap());
}

mod facade {
    pub use extype as tensors;
}

#[test]
fn the_crate_and_the_trait_under_other_names() {
    use facade::tensors::ExtensionType as Derive;

    #[derive(Clone, Derive)]
    #[extype(crate = facade::tensors)]
    struct Relative(#[extype(dtype = f16)] Option<extype::DynTensor>);
    #[derive(Clone, Derive)]
    #[extype(crate = crate::hygiene::facade::tensors, vis = pub(self))]
    struct Absolute(Relative);

    assert_round_trip(&Absolute::new(Relative::new(None).unwrap()).unwrap());
}
