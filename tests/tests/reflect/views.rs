use extype::reflect::{
    Axis, Segment, SpecView, Static, StaticType, Type, TypeView, Value, ValueView, near_miss,
};
use extype::{DType, ExtensionType, Tensor, TypeSpec, shape};

use crate::{Layer, Linear, Model, linear, model};

#[test]
fn a_value_shows_its_fields_with_their_declarations() {
    let model = model();
    let ValueView::Record { variant, fields } = Value::of(&model).view() else {
        panic!()
    };
    let members: Vec<_> = variant.members().collect();
    assert_eq!((members[0].name(), members[0].key()), ("layers", Some("h")));
    assert_eq!(members[1].dims(), [("input", "2 * hidden".to_string())]);
    assert_eq!(
        (members[2].shape(), members[2].dtype()),
        (Some(shape![batch @ .., hidden, 3]), Some(DType::I64))
    );
    assert!(members[5].has_default() && !members[4].has_default());

    assert_eq!(fields[1].downcast::<Linear>(), Some(&linear()));
    assert_eq!(fields[3].tensors().unwrap().len(), 2);
    assert!(matches!(
        fields[5].view(),
        ValueView::Static(StaticType::Opaque, Static::Opaque { is_default: true })
    ));
    let changed = model.with_cache(vec![1]).unwrap();
    let ValueView::Record { fields, .. } = Value::of(&changed).view() else {
        panic!()
    };
    assert!(matches!(
        fields[5].view(),
        ValueView::Static(_, Static::Opaque { is_default: false })
    ));
}

#[test]
fn a_type_shows_what_its_fields_fix_and_a_recursive_one_ends() {
    let (member, table) = Type::of::<Model>().fields(0)[2];
    assert_eq!(member.name(), "table");
    assert!(matches!(table.view(), TypeView::Leaf(spec) if spec.to_string() == "i64[.., _, 3]"));
    assert!(table.fields(0).is_empty() && Type::of::<Model>().fields(1).is_empty());

    let TypeView::Optional(bias) = Type::of::<Linear>().fields(0)[1].1.view() else {
        panic!()
    };
    assert!(matches!(bias.view(), TypeView::Leaf(spec) if spec.to_string() == "f32[_]"));

    let TypeView::Record { record, id } = Type::of::<Layer>().view() else {
        panic!()
    };
    assert_eq!(
        Vec::from_iter(record.variants().map(|variant| variant.name())),
        ["Dense", "Dropout", "Nested"]
    );
    let TypeView::Sequence { item, len: None } = Type::of::<Layer>().fields(2)[0].1.view() else {
        panic!()
    };
    assert!(matches!(item.view(), TypeView::Record { id: inner, .. } if inner == id));
}

#[test]
fn a_type_shows_the_bounds_that_are_constants() {
    #[derive(Clone, ExtensionType)]
    struct Limited {
        most: usize,
        #[extype(shape = [1..4, .., 2..={self.most}, 3], dtype = int, len = 1..=2)]
        tensors: Vec<Vec<extype::DynTensor>>,
        #[extype(shape = [.., 3])]
        matrix: ndarray::Array2<f32>,
    }
    let (_, outer) = Type::of::<Limited>().fields(0)[1];
    let TypeView::Sequence { item: inner, .. } = outer.view() else {
        panic!()
    };
    let TypeView::Sequence { item: tensor, .. } = inner.view() else {
        panic!()
    };
    assert_eq!([outer.lengths(), inner.lengths()], [1..=2, 0..=usize::MAX]);
    assert_eq!(
        [0, 1, 2].map(|axis| tensor.sizes(axis)),
        [1..=3, 2..=usize::MAX, 3..=3]
    );
    let (_, matrix) = Type::of::<Limited>().fields(0)[2];
    assert_eq!([matrix.sizes(0), matrix.sizes(1)], [0..=usize::MAX, 3..=3]);
    assert_eq!(tensor.dtypes().len(), 8);
    assert_eq!(Type::of::<Tensor<u8>>().dtypes(), [DType::U8]);
}

#[test]
fn a_declaration_shows_its_rows_lengths_and_aliases() {
    #[derive(Clone, ExtensionType)]
    #[extype(rows = batch)]
    struct Requests {
        #[extype(len = batch @ 1..=8, alias = "id", alias = "name")]
        ids: Vec<String>,
        #[extype(shared)]
        scale: Tensor<f32>,
    }
    let TypeView::Record { record, .. } = Type::of::<Requests>().view() else {
        panic!()
    };
    assert_eq!(record.rows(), Some("batch"));
    let [(ids, ids_type), (scale, scale_type)] = Type::of::<Requests>().fields(0)[..] else {
        panic!()
    };
    assert_eq!(
        [ids.length(), scale.length()],
        [Some("batch @ 1..=8".into()), None]
    );
    assert_eq!([ids.is_shared(), scale.is_shared()], [false, true]);
    assert_eq!(
        [ids_type.aliases(), scale_type.aliases()],
        [&["id", "name"][..], &[]]
    );
}

#[test]
fn a_spec_shows_what_it_leaves_open() {
    let spec = Layer::Dropout { rate: 0.5 }
        .spec()
        .merge(&Layer::Dense(linear()).spec())
        .unwrap()
        .erase();
    let SpecView::Record(variants) = SpecView::of(&spec) else {
        panic!()
    };
    assert_eq!(
        Vec::from_iter(variants.iter().map(|(variant, _)| variant.index())),
        [0, 1]
    );
    assert!(matches!(
        SpecView::of(&variants[1].1[0]),
        SpecView::Static(StaticType::F64, Some(Static::F64(0.5)))
    ));

    let map = |keys: &[u8]| {
        extype::spec_of(&std::collections::BTreeMap::from_iter(
            keys.iter().map(|&key| (key, ())),
        ))
    };
    let spec = map(&[1, 2]).merge(&map(&[1])).unwrap().erase();
    let SpecView::Map {
        required,
        optional,
        others: None,
        ..
    } = SpecView::of(&spec)
    else {
        panic!()
    };
    assert_eq!(
        (required[0].0, optional[0].0),
        (Static::Int(1), Static::Int(2))
    );
}

#[test]
fn a_shape_is_joined_only_from_sound_axes() {
    for shape in [shape![], shape![..], shape![_, 3, group @ .., seq]] {
        assert_eq!(Axis::join(Axis::list(&shape)).unwrap(), shape);
    }
    assert!(Axis::join([Axis::Rest { name: None }; 2]).is_err());
    assert!(
        Axis::join([Axis::One {
            size: None,
            name: Some("")
        }])
        .is_err()
    );
    assert!(
        Axis::join(
            [Axis::One {
                size: None,
                name: None
            }; 65]
        )
        .is_err()
    );
}

#[test]
fn a_static_is_parsed_from_its_text() {
    for (ty, value) in [
        (StaticType::Unit, Static::Unit),
        (StaticType::Char, Static::Char('"')),
        (StaticType::I8, Static::Int(-128)),
        (StaticType::U128, Static::LargeInt(u128::MAX)),
        (StaticType::F32, Static::F32(f32::NEG_INFINITY)),
        (StaticType::F64, Static::F64(5e-324)),
        (StaticType::DType, Static::DType(DType::BF16)),
        (StaticType::Opaque, Static::Opaque { is_default: true }),
    ] {
        assert_eq!(Static::parse(&value.to_string(), ty).unwrap(), value);
    }
    let changed = Static::Opaque { is_default: false }.to_string();
    for (ty, text) in [
        (StaticType::U8, "-1"),
        (StaticType::F32, "1e39"),
        (StaticType::Opaque, &changed),
    ] {
        assert!(Static::parse(text, ty).is_err(), "{text}");
    }
}

#[test]
fn two_swapped_letters_are_a_near_miss() {
    assert_eq!(near_miss("maks", ["ids", "mask"]), Some("mask"));
}

#[test]
fn an_error_gives_its_segments_and_its_key() {
    let other = model().with_layers(vec![
        Layer::Dense(
            linear()
                .with_weight(Tensor::zeros([1, 5]).unwrap())
                .unwrap()
        );
        2
    ]);
    let error = model().spec().check(&other.unwrap()).unwrap_err();
    let field = |name, key| Segment::Field {
        name,
        key: Some(key),
    };
    assert_eq!(
        Vec::from_iter(error.path().segments()),
        [
            field("layers", "h"),
            Segment::Index(0),
            field("weight", "weight")
        ]
    );
    assert_eq!(error.key(), "h.0.weight");
}
