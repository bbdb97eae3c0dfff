use std::collections::{BTreeMap, HashMap};

use extype::{ErrorKind, ExtensionType, tree};

use crate::{Linear, Model, T, from, names, one};

#[test]
fn lengths_come_from_numbers_and_ten_follows_nine() {
    let mut keys: Vec<_> = (0..12).map(|at| format!("h.{at}.weight")).collect();
    keys.push("LayerNorm.scale".into());
    let model: Model = from(&keys).unwrap();
    assert_eq!(model.layers()[10], Linear::new(one(10.0), None).unwrap());
    assert_eq!(*model.heads(), 12);
    assert_eq!(names(&model), keys);
}

#[test]
fn a_bare_tensor_has_the_empty_name() {
    assert_eq!(names(&one(0.0)), [""]);
    assert_eq!(from::<T>([""]).unwrap(), one(0.0));
}

#[test]
fn integer_maps_take_gaps_and_signs() {
    let map: HashMap<i8, T> = from(["7", "-3"]).unwrap();
    assert_eq!(map, HashMap::from([(7, one(0.0)), (-3, one(1.0))]));
    let error = from::<HashMap<i8, T>>(["300", "07", "+7"]).unwrap_err();
    assert_eq!(error.to_string(), "3 unused: `300`, `07`, `+7`");
}

#[test]
fn string_keys_may_be_empty_or_hold_dots() {
    let keys = ["", ".", "a", "a-b", "a.b", "a.b."];
    assert!(from::<BTreeMap<String, T>>(keys).unwrap().keys().eq(keys));
    let layers: BTreeMap<String, Linear> = from(["a.weight", "a.b.weight", ".weight"]).unwrap();
    assert!(layers.keys().eq(["", "a", "a.b"]));
}

#[test]
fn arrays_and_tuples_go_by_position() {
    let value: ([Option<T>; 3], (), T) = from(["0.1", "2"]).unwrap();
    assert_eq!(value, ([None, Some(one(0.0)), None], (), one(1.0)));
    assert_eq!(
        from::<[T; 1]>(["0", "1"]).unwrap_err().to_string(),
        "1 unused: `1`"
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Open {
    #[extype(flatten)]
    others: BTreeMap<String, T>,
    #[extype(flatten)]
    linear: Option<Linear>,
    #[extype(default = vec![one(9.0)])]
    scales: Vec<T>,
}

#[test]
fn a_flattened_map_takes_what_the_other_fields_leave() {
    let open: Open = from(["weight", "extra.x", "scales.0"]).unwrap();
    assert_eq!(names(&open), ["extra.x", "weight", "scales.0"]);
    assert_eq!(open.scales(), &[one(2.0)]);
    let bare: Open = from(["extra"]).unwrap();
    assert_eq!((bare.linear(), bare.scales()), (&None, &vec![one(9.0)]));
}

#[test]
fn two_leaves_with_one_name_are_an_error() {
    let open: Open = from(["weight"]).unwrap();
    let clash = open
        .with_others([("weight".into(), one(0.0))].into())
        .unwrap();
    assert_eq!(
        tree::to_named(&clash).unwrap_err().to_string(),
        r#"Open.linear.weight: expected a name of its own, found `weight`, which also names others["weight"]"#
    );
}

#[derive(Clone, Debug, ExtensionType)]
enum Expr {
    Leaf(T),
    Neg { of: Box<Expr> },
    Add { of: Box<Expr>, and: Box<Expr> },
}

#[test]
fn names_decide_variants_without_exponential_search() {
    let sum: Expr = from(["of.of", "and"]).unwrap();
    let negated = Expr::Neg {
        of: Expr::Leaf(one(0.0)).into(),
    };
    assert_eq!(
        sum,
        Expr::Add {
            of: negated.into(),
            and: Expr::Leaf(one(1.0)).into()
        }
    );
    let deep = ["of"; 100].join(".");
    assert_eq!(names(&from::<Expr>([&deep]).unwrap()), [deep]);
}

#[test]
fn a_variant_is_never_guessed() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Activation {
        Relu,
        Leaky(f32),
        Learned(T),
    }
    assert_eq!(
        from::<(Activation,)>(["0"]).unwrap().0,
        Activation::Learned(one(0.0))
    );
    assert_eq!(
        from::<(Activation, T)>(["1"]).unwrap_err().to_string(),
        "0: 1 in need of a `default` or a template: `0` (which Activation of Relu, Leaky)"
    );
}

#[test]
fn recursion_ends() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Chain {
        next: Option<Box<Chain>>,
        value: Option<T>,
    }
    assert!(from::<Chain>([format!("{}value", "next.".repeat(50))]).is_ok());
    let error = from::<Chain>([format!("{}value", "next.".repeat(100_000))]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().len() < 300, "{error}");

    #[derive(Clone, Debug, ExtensionType)]
    struct Nameless {
        #[extype(flatten)]
        next: Option<Box<Nameless>>,
        value: T,
    }
    assert_eq!(
        from::<Nameless>(["value"]).unwrap(),
        Nameless::new(None, one(0.0)).unwrap()
    );
}

#[test]
fn a_dotted_key_ends_where_its_tensor_or_its_parts_begin() {
    fn assert_found<V: extype::Field + PartialEq + std::fmt::Debug>(tensor: V) {
        let map = std::collections::BTreeMap::from([("a.b".to_string(), tensor)]);
        assert_eq!(
            map,
            extype::tree::from_named(extype::tree::to_named(&map).unwrap()).unwrap()
        );
    }
    assert_found(one(1.0));
    assert_found(extype::SparseTensor::from_dense(&one(1.0)).unwrap());
}

#[test]
fn an_item_without_tensors_survives_between_two_others() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Layer {
        Dense(Linear),
        Relu,
    }
    fn round_trip<V: extype::Field + PartialEq + std::fmt::Debug>(value: V) {
        assert_eq!(
            tree::from_named::<V>(tree::to_named(&value).unwrap()).unwrap(),
            value
        );
    }
    round_trip(vec![None, Some(one(1.0)), None, None, Some(one(2.0))]);
    round_trip(vec![vec![one(1.0)], vec![], vec![one(2.0)]]);
    let dense = Layer::Dense(Linear::new(one(1.0), None).unwrap());
    round_trip(vec![dense.clone(), Layer::Relu, dense]);
}

#[test]
fn gaps_are_filled_up_to_a_limit_for_the_whole_value() {
    assert_eq!(from::<Vec<Option<T>>>(["65536"]).unwrap().len(), 65_537);
    for keys in [
        &["0.65537"][..],
        &["0.18446744073709551615"],
        &["0.40000", "1.40000"],
    ] {
        let error = from::<Vec<Vec<Option<T>>>>(keys).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Structure);
        assert!(
            error.to_string().ends_with("gaps may total 65536 items)"),
            "{error}"
        );
    }
}
