//! A report names the options that settle it, and following it works.

use extype::{ExtensionType, Field, Loader, Tensor, f16, tree};

use crate::options::{Model, model};
use crate::{T, foreign_file, numbered, one};

fn report<V: Field>(bytes: &[u8]) -> String {
    Loader::new()
        .from_bytes::<V>(bytes)
        .err()
        .expect("a report")
        .to_string()
}

#[test]
fn unused_keys_get_the_patterns_that_cover_them() {
    let layers = [
        "layers.0.weight",
        "layers.0.count",
        "layers.1.weight",
        "layers.1.count",
    ];
    let others = [
        "head.weight",
        "head.count",
        "cls.a.weight",
        "cls.b.bias",
        "head.scale",
    ];
    let bytes = numbered(&[&layers[..], &others].concat());
    let advice = "3 unused keys end in `.count`, which `ignore(\"**.count\")` passes over; \
                  2 unused keys start with `cls`, which `ignore(\"cls.**\")` passes over; \
                  `ignore(\"head.scale\")` passes over that key";
    assert!(
        report::<Model>(&bytes).ends_with(advice),
        "{}",
        report::<Model>(&bytes)
    );
    let loader = Loader::new()
        .ignore("**.count")
        .ignore("cls.**")
        .ignore("head.scale");
    assert_eq!(
        loader.from_bytes::<Model>(&bytes).unwrap(),
        model(&[0.0, 2.0], 4.0)
    );
}

#[test]
fn one_report_has_every_kind_of_advice() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Norm {
        weight: T,
        eps: f64,
    }
    let halves = ["0.0.weight", "0.1.weight"].map(|key| (key, Tensor::from([[f16::ONE]])));
    let bytes = foreign_file(halves);
    let advice = "an absent tensor can come from `tie(\"1\", ..)` or from `fill_from`; \
                  a static can come from `set(\"*.*.eps\", ..)`; floats are converted by `cast_floats()`";
    let found = report::<(Vec<Norm>, T)>(&bytes);
    assert!(found.ends_with(advice), "{found}");
    let loader = Loader::new()
        .tie("1", "0.0.weight")
        .set("*.*.eps", 0.1)
        .cast_floats();
    let (norms, head): (Vec<Norm>, T) = loader.from_bytes(&bytes).unwrap();
    assert_eq!(
        (norms, head),
        (vec![Norm::new(one(1.0), 0.1).unwrap(); 2], one(1.0))
    );
}

#[test]
fn nothing_is_advised_that_would_hide_a_fault() {
    for keys in [
        ["layers.0.gamma", "head.weight"],
        ["layers.0.weight", "output.weight"],
    ] {
        let found = report::<Model>(&numbered(&keys));
        assert!(
            found.ends_with(
                "keys under other names are taken by an `alias`, mapped by `rename_keys`, or shared by `tie`"
            ),
            "{found}"
        );
    }
    // A misnamed `Vec`, a wrong prefix, and a key that as a pattern would match a used one.
    for keys in [
        ["blocks.0.weight", "head.weight"],
        ["m.layers.0.weight", "m.head.weight"],
    ] {
        assert!(!report::<Model>(&numbered(&keys)).contains("ignore"));
    }
    assert_eq!(report::<(T,)>(&numbered(&["0", "*"])), "1 unused: `*`");
}

#[test]
fn from_named_has_no_options_to_name() {
    let error = tree::from_named::<()>([("a", one(0.0).into())]).unwrap_err();
    assert_eq!(error.to_string(), "1 unused: `a`");
}

#[test]
fn a_key_with_one_more_or_one_less_segment_is_a_near_miss() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Text {
        embed: T,
        #[extype(rename = "norm.weight")]
        norm: T,
    }
    let init = Text::new(one(8.0), one(9.0)).unwrap();
    let cases = [
        (
            ["embed.weight", "norm.weight"],
            "`embed` (is it `embed.weight`?)",
        ),
        (["embed", "norm"], "`norm.weight` (is it `norm`?)"),
    ];
    for (keys, guess) in cases {
        let bytes = numbered(&keys);
        let filled = Loader::new()
            .ignore_unused()
            .fill_from(&init)
            .from_bytes::<Text>(&bytes);
        assert!(filled.unwrap_err().to_string().contains(guess));
        let found = report::<Text>(&bytes);
        assert!(
            found.contains(guess) && !found.contains("ignore") && !found.contains("fill_from"),
            "{found}"
        );
    }
}

#[test]
fn the_key_of_a_renamed_field_is_not_to_be_passed_over() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Renamed {
        weights: T,
    }
    let found = report::<Renamed>(&numbered(&["w"]));
    assert!(
        found.contains("`alias`") && !found.contains("ignore"),
        "{found}"
    );

    #[derive(Clone, Debug, ExtensionType)]
    struct Optional {
        scales: Option<T>,
    }
    assert!(report::<Optional>(&numbered(&["scale"])).contains("that key may be meant for it"));
}

#[test]
fn a_tensor_under_the_key_of_a_vec_is_never_passed_over() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Listed {
        sizes: Vec<f32>,
    }
    let loaded = Loader::new()
        .ignore_unused()
        .from_bytes::<Listed>(&numbered(&["sizes"]));
    assert!(
        loaded
            .unwrap_err()
            .to_string()
            .contains("make that a `Tensor`")
    );
}
