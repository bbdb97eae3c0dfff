use extype::{AnySpec, DType, DynTensor, ExtensionType, TensorSpec, TypeSpec, shape};
use serde_json::{Value, json};

use crate::{TokensSpec, tokens};

/// Holds every kind of node. It must open in every release, so it is never edited.
const VERSION_1: &str = include_str!("spec_v1.json");

#[test]
fn version_1_opens_and_is_written_back_as_version_2() {
    let spec: AnySpec = serde_json::from_str(VERSION_1).unwrap();
    let expected = concat!(
        r#"(Model { state: f32[lead @ .., p = 4, q, 3] named "x" (optional), heads: usize, "#,
        r#"gate: Option<any[8, self.heads]>, extent: shape[2, _], scale: Scale::Off | Scale::By(NaN), "#,
        r#"table: {-1: "a", 7?: "b", _: String}, children: [Model { .. }; _] }, "#,
        "[ragged(1) i64[2, _]], sparse bool[..])"
    );
    assert_eq!(spec.to_string(), expected);
    let mut stored: Value = serde_json::from_str(VERSION_1).unwrap();
    stored["version"] = 2.into();
    assert_eq!(serde_json::to_value(&spec).unwrap(), stored);
}

const VERSION_2: &str = include_str!("spec_v2.json");

#[test]
fn version_2_is_read_and_written_as_its_fixture() {
    #[derive(Clone, ExtensionType)]
    #[extype(rows = batch)]
    struct State {
        #[extype(shape = [1.., batch @ .., seq @ 1..{self.most} + 1], dtype = float)]
        h: DynTensor,
        #[extype(shape = [2 * half], dtype = int, shared)]
        mean: DynTensor,
        #[extype(len = batch)]
        ids: Vec<String>,
        #[extype(len = ..=3)]
        tags: Vec<u8>,
        most: usize,
    }
    assert_eq!(
        serde_json::from_str::<AnySpec>(VERSION_2).unwrap(),
        State::declared_spec().erase()
    );
    assert_eq!(
        json!(State::declared_spec()),
        serde_json::from_str::<Value>(VERSION_2).unwrap()
    );

    for (from, to, message) in [
        (
            r#"{"min": 1}"#,
            "{}",
            "State.h: expected a range with a `min`",
        ),
        (
            r#"{"max": 3}"#,
            r#"{"max": 3, "below": 3}"#,
            "State.tags: expected a range with a `min`",
        ),
        (
            r#"{"max": 3}"#,
            r#"{"max": "seq"}"#,
            "expected no dim name in the bound",
        ),
        (
            r#""rows": "batch""#,
            r#""rows": "{self.most}""#,
            "expected a dim name for `rows`",
        ),
        (
            r#""len": "batch""#,
            r#""len": {"rest": ""}"#,
            "State.ids: expected a size",
        ),
    ] {
        let error = serde_json::from_str::<AnySpec>(&VERSION_2.replacen(from, to, 1))
            .unwrap_err()
            .to_string();
        assert!(error.contains(message), "{to}: {error}");
    }
}

#[test]
fn malformed_specs_say_what_is_wrong() {
    for (from, to, message) in [
        (
            r#""version": 1"#,
            r#""version": 3"#,
            "expected spec format version 1 or 2, found 3",
        ),
        (r#""version": 1,"#, "", "missing field `version`"),
        (
            r#""dtype": "any""#,
            r#""dtype": "f33""#,
            "0.gate: expected a dtype",
        ),
        (
            "[null, null]",
            "[null, -1]",
            "0.gate: expected a size, a name or null for axis 1, found -1",
        ),
        ("[null, null]", "[2.5]", "axis 0, found 2.5"),
        (
            "[null, null]",
            r#"[{"rest": ""}, {"rest": ""}]"#,
            "found a second `rest`",
        ),
        (
            "[null, null]",
            &format!("{:?}", [1; 99]),
            "expected at most 64 axes, found 99",
        ),
        (
            r#"{"struct": 1}"#,
            r#"{"struct": 9}"#,
            "a struct among 3 types, found 9",
        ),
        (
            r#"{"items": 1}"#,
            r#"{"items": 18446744073709551615}"#,
            "expected a node, found the end",
        ),
        (r#"{"items": 1}"#, r#"{"items": 0}"#, "found 1 more"),
        (
            r#"{"items": 1}"#,
            r#"{"list": 1}"#,
            "unknown variant `list`",
        ),
        ("items", &"x".repeat(100_000), "unknown variant `xxx"),
        (
            r#"["-1", "7"]"#,
            r#"["7", "7"]"#,
            "0.table: expected i32 keys in ascending order",
        ),
        (
            r#""optional": [1]"#,
            r#""optional": [2]"#,
            "one of 2 keys, found 2",
        ),
        (
            r#"["Off", "By"]"#,
            r#"["Up"]"#,
            r#"variants of Scale in their order, found "Up""#,
        ),
        (
            r#"["Off", "By"]"#,
            r#"["Off", "Off"]"#,
            r#"in their order, found "Off""#,
        ),
        (
            r#"["Off", "By"]"#,
            "[]",
            "expected at least one variant of Scale, found none",
        ),
        (
            r#""key_type": "i32""#,
            r#""key_type": "f32""#,
            r#"a string or integer key type, found "f32""#,
        ),
        (
            r#"["batch", "n"]"#,
            r#"["n", "n"]"#,
            "expected each dim name once, found `n` twice",
        ),
        (
            r#"[2, "n", "*"]"#,
            r#"{"rest": ""}, {"rest": ""}"#,
            "found a second `rest`",
        ),
        ("[null, null]", "[[1]]", "axis 0, found a list"),
        (
            r#""NaN""#,
            r#""x""#,
            r#"expected a value of f64, found "x""#,
        ),
        (
            r#""recursive": "Model""#,
            r#""recursive": "Scale""#,
            "the name of an enclosing type",
        ),
        (
            r#"[2, "n", "*"]"#,
            r#"[2, "*"]"#,
            "Model.gate: expected arithmetic in postfix order",
        ),
        (r#"[2, "n", "*"]"#, r#""m""#, "found `m`"),
        (
            r#"["batch", "n"]"#,
            &format!("{:?}", Vec::from_iter((0..300).map(|n| n.to_string()))),
            "at most 256",
        ),
    ] {
        let error = serde_json::from_str::<AnySpec>(&VERSION_1.replacen(from, to, 1))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(message) && error.len() < 600,
            "{to}: {error}"
        );
    }
}

#[test]
fn whatever_opens_can_be_used() {
    [VERSION_1, VERSION_2]
        .into_iter()
        .for_each(use_each_variation);
}

fn use_each_variation(text: &str) {
    fn pointers(json: &Value, at: String, all: &mut Vec<String>) {
        match json {
            Value::Array(items) => items
                .iter()
                .zip(0..)
                .for_each(|(item, n)| pointers(item, format!("{at}/{n}"), all)),
            Value::Object(map) => map
                .iter()
                .for_each(|(key, item)| pointers(item, format!("{at}/{key}"), all)),
            _ => {}
        }
        all.push(at);
    }
    let (json, mut all, mut opened) = (serde_json::from_str(text).unwrap(), Vec::new(), 0);
    let original: AnySpec = serde_json::from_str(text).unwrap();
    pointers(&json, String::new(), &mut all);
    let others = json!([null, 0, 64, u64::MAX, "", "n", "batch", false, [], {}, { "rest": "n" }, vec![1; 64]]);
    for (pointer, other) in all.iter().flat_map(|at| {
        others
            .as_array()
            .unwrap()
            .iter()
            .map(move |other| (at, other))
    }) {
        let mut changed = json.clone();
        *changed.pointer_mut(pointer).unwrap() = other.clone();
        let Ok(spec) = serde_json::from_value::<AnySpec>(changed) else {
            continue;
        };
        opened += 1;
        assert_eq!(
            serde_json::from_value::<AnySpec>(json!(spec)).unwrap(),
            spec,
            "{pointer}"
        );
        assert_eq!(
            spec.is_compatible_with(&original),
            original.is_compatible_with(&spec),
            "{pointer}"
        );
        // None of these may panic.
        drop((
            spec.to_string(),
            spec.tensor_specs(),
            spec.batched(None),
            spec.unbatched(),
            spec.merge(&original),
        ));
    }
    assert!(opened > 50, "{opened}");
}

#[test]
fn a_typed_spec_refuses_another_type() {
    let json = serde_json::to_string(&tokens(&[2], "en").spec()).unwrap();
    assert!(serde_json::from_str::<TensorSpec>(&json).is_err());
    let error = serde_json::from_str::<TokensSpec>(&json.replace("i64", "f32"))
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("Tokens.ids: expected dtype i64, found f32"),
        "{error}"
    );
    let slot = TensorSpec::new(DType::U8, shape![n, .., 3])
        .with_name("x")
        .with_optional(true);
    assert_eq!(
        serde_json::from_value::<TensorSpec>(json!(slot)).unwrap(),
        slot
    );
}

#[test]
fn nesting_is_at_most_128_both_ways() {
    let nested = |levels: usize| {
        let mut nodes = vec![json!({ "items": 1 }); levels - 1];
        nodes.push(json!({ "items": 0 }));
        serde_json::from_value::<AnySpec>(json!({ "version": 1, "nodes": nodes }))
    };
    assert!(serde_json::to_string(&nested(128).unwrap()).is_ok());
    for levels in [129, 20_000] {
        let error = nested(levels).unwrap_err().to_string();
        assert!(
            error.contains("at most 128 levels") && error.len() < 300,
            "{error}"
        );
    }
    #[derive(Clone, ExtensionType)]
    struct Chain(Option<Box<Chain>>);
    let chain = (0..128).fold(Chain(None), |inner, _| Chain(Some(inner.into())));
    assert!(
        serde_json::to_string(&chain.spec())
            .unwrap_err()
            .to_string()
            .contains("at most 128 levels")
    );
}

#[test]
fn each_stored_limit_is_met_exactly() {
    let opens = |ty: Value, nodes: Vec<Value>| {
        serde_json::from_value::<AnySpec>(json!({"version": 1, "types": [ty], "nodes": nodes}))
            .is_ok()
    };
    let (unit, wrapper) = (
        json!({"name": "A", "fields": []}),
        json!({"name": "A", "fields": [{"name": "a"}]}),
    );
    for extra in [0, 1] {
        for node in [
            json!({"struct": 0}),
            json!({"option": {"none": true, "some": true}}),
        ] {
            let nodes = [vec![node; 127 + extra], vec![json!({"items": 0})]].concat();
            assert_eq!(opens(wrapper.clone(), nodes), extra == 0);
        }
        let axes = [vec![json!({"rest": ""})], vec![json!(1); 64 + extra]].concat();
        assert_eq!(
            opens(unit.clone(), vec![json!({"shape": axes})]),
            extra == 0
        );

        let names = Vec::from_iter((0..256 + extra).map(|at| format!("n{at}")));
        assert_eq!(
            opens(
                json!({"name": "A", "fields": [], "dim_names": names}),
                vec![json!({"struct": 0})]
            ),
            extra == 0
        );
        let sum = [vec![json!(1); 128 + extra], vec![json!("+"); 127 + extra]].concat();
        let ty = json!({"name": "A", "fields": [{"name": "a", "shape": [sum]}]});
        assert_eq!(opens(ty, vec![json!({"items": 0})]), extra == 0);
    }
}
