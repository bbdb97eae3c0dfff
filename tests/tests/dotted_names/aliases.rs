//! Fields that have an `alias`.

use std::collections::BTreeMap;

use extype::{ErrorKind, ExtensionType};

use crate::{T, from, names, one};

#[derive(Clone, Debug, ExtensionType)]
struct Norm {
    #[extype(alias = "gamma", alias = "scale.w")]
    weight: T,
    #[extype(alias = "beta")]
    bias: Option<T>,
}

#[test]
fn each_place_may_use_any_one_name_and_the_own_name_is_written() {
    let norms: Vec<Norm> = from(["0.gamma", "0.beta", "1.weight", "2.scale.w", "2.bias"]).unwrap();
    assert_eq!(
        names(&norms),
        ["0.weight", "0.bias", "1.weight", "2.weight", "2.bias"]
    );
    assert_eq!(
        (norms[0].bias(), norms[2].weight()),
        (&Some(one(1.0)), &one(3.0))
    );
}

#[test]
fn two_names_at_once_are_an_error() {
    for keys in [["weight", "gamma"], ["gamma", "scale.w"]] {
        let error = from::<Norm>(keys).unwrap_err();
        let words = format!(
            "expected one name for the field, found `{}`, `{}`",
            keys[0], keys[1]
        );
        assert!(
            error.kind() == ErrorKind::Structure && error.to_string().contains(&words),
            "{error}"
        );
    }

    #[derive(Clone, Debug, ExtensionType)]
    struct Stack {
        #[extype(alias = "h")]
        layers: Vec<T>,
    }
    assert_eq!(from::<Stack>(["h.0", "h.1"]).unwrap().layers().len(), 2);
    assert!(
        from::<Stack>(["layers.0", "h.1"])
            .unwrap_err()
            .to_string()
            .contains("`layers`, `h`")
    );
}

#[test]
fn a_report_has_the_files_name_or_else_the_own() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Block {
        #[extype(alias = "LayerNorm")]
        norm: Norm,
    }
    let error = from::<Block>(["LayerNorm.beta"]).unwrap_err();
    assert_eq!(
        (error.path().to_string(), error.key()),
        ("norm.weight".into(), "LayerNorm.weight".into())
    );
}

#[test]
fn an_alias_is_told_from_a_maps_key_and_from_longer_names() {
    let by_key: BTreeMap<String, Norm> = from(["a.b.gamma", "c.scale.w"]).unwrap();
    assert_eq!(names(&by_key), ["a.b.weight", "c.weight"]);

    #[derive(Clone, Debug, ExtensionType)]
    struct Head {
        #[extype(rename = "head.weight", alias = "head")]
        weight: T,
    }
    assert_eq!(
        from::<Head>(["head.weight"]).unwrap(),
        from::<Head>(["head"]).unwrap()
    );
}
