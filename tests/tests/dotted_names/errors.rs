use extype::{DynTensor, ErrorKind, Tensor, tree};

use crate::{Linear, Model, T, from, one};

#[test]
fn one_error_lists_everything() {
    let tensors: [(&str, DynTensor); 4] = [
        ("h.0.wieght", one(0.0).into()),
        ("h.1.weight", Tensor::from([[1i64]]).into()),
        ("h.1.bias", one(0.0).into()),
        ("layer_norm.scale", one(0.0).into()),
    ];
    assert_eq!(
        tree::from_named::<Model>(tensors).unwrap_err().to_string(),
        "Model: 2 missing: `h.0.weight` (is it `h.0.wieght`?), `LayerNorm.scale` (is it `layer_norm.scale`?); \
         2 mismatched: `h.1.weight` (expected dtype f32, found i64), `h.1.bias` (expected shape [_], found [1, 1]); \
         2 unused: `h.0.wieght`, `layer_norm.scale`"
    );
}

#[test]
fn a_lone_problem_gives_its_kind_and_path() {
    let error =
        tree::from_named::<Vec<Linear>>([("0.weight", Tensor::from([[1u8]]).into())]).unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_string()),
        (ErrorKind::DType, "[0].weight".into())
    );
}

#[test]
fn a_likely_prefix_is_named() {
    let error = from::<Model>(["bert.h.0.weight", "bert.LayerNorm.scale"])
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("Model: the names seem to have the prefix `bert`; 1 missing"),
        "{error}"
    );
}

#[test]
fn a_gap_is_an_error_however_wide() {
    let error = from::<Vec<T>>(["0".into(), usize::MAX.to_string()]).unwrap_err();
    assert_eq!(
        error.to_string(),
        format!(
            "[1]: 1 missing: `1` (a gap: the next number is {})",
            usize::MAX
        )
    );
}

#[test]
fn a_name_given_twice_is_an_error() {
    assert_eq!(
        from::<Vec<T>>(["0", "0"]).unwrap_err().to_string(),
        "expected each name once, found `0` twice"
    );
}

#[test]
fn a_static_needs_a_default() {
    let error = from::<(T, String)>(["0"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Static);
    assert!(
        error.to_string().ends_with("`1` (a static String)"),
        "{error}"
    );
}

#[test]
fn the_checks_of_the_type_run() {
    let tensors = [
        ("weight", one(0.0).into()),
        ("bias", Tensor::from([0f32; 2]).into()),
    ];
    let error = tree::from_named::<Linear>(tensors).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("Linear.bias: axis 0 is 2, but `output` is 1"),
        "{error}"
    );
}

#[test]
fn a_hundred_thousand_wrong_names_give_a_short_error() {
    let error = from::<Vec<Linear>>((0..100_000).map(|at| format!("{at}.weigth")))
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("100000 missing: `0.weight` (is it `0.weigth`?)"),
        "{error}"
    );
    assert!(error.len() < 500, "{error}");
}

#[test]
fn a_container_left_empty_is_named_beside_unused_names() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Encoder {
        #[extype(rename = "encoder.layers")]
        layers: Vec<Linear>,
        heads: std::collections::BTreeMap<String, T>,
    }
    assert_eq!(
        from::<Encoder>(["encoder.layer.0.weight"])
            .unwrap_err()
            .to_string(),
        "Encoder: no items for `encoder.layers` (is it `encoder.layer`?), `heads`; \
         1 unused: `encoder.layer.0.weight`"
    );
    // With nothing unused, an empty one explains nothing, and the lone problem keeps its kind and path.
    let error = tree::from_named::<Encoder>([("heads.a", Tensor::from([1u8]).into())]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DType);
    assert_eq!(
        error.to_string(),
        r#"Encoder.heads["a"]: 1 mismatched: `heads.a` (expected dtype f32, found u8)"#
    );
}

#[test]
fn a_guess_is_a_small_typo_or_else_one_other_word() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Norm(#[extype(rename = "norm.weight")] T);
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Short(#[extype(rename = "ab")] T);

    fn guess<V: extype::Field>(names: &[&str]) -> Option<String> {
        let error = from::<V>(names).err().unwrap().to_string();
        Some(
            error
                .split_once("(is it `")?
                .1
                .split_once('`')?
                .0
                .to_owned(),
        )
    }
    for near in ["nrm.weigt", "nurm.weigh", "Norm.weights", "norm.gamma"] {
        assert_eq!(guess::<Norm>(&["bias.other", near]).as_deref(), Some(near));
    }
    assert_eq!(
        guess::<Norm>(&["norm.gamma", "nurm.weigh"]).unwrap(),
        "nurm.weigh"
    );
    assert_eq!(
        guess::<Norm>(&["nm.weigt", "norm.gamma.x", "ln.gamma"]),
        None
    );
    assert_eq!(guess::<Short>(&["ax"]), None);
    assert_eq!(guess::<Short>(&["A_B"]).unwrap(), "A_B");
}

#[test]
fn a_prefix_is_guessed_only_if_most_names_have_it() {
    let guesses = |found: usize| {
        let names = (0..found).map(|at| format!("model.{at}"));
        [
            from::<[T; 4]>(names.clone()).unwrap_err(),
            from::<[T; 5]>(names).unwrap_err(),
        ]
        .map(|error| error.to_string().contains("the prefix `model`"))
    };
    assert_eq!([guesses(2), guesses(3)], [[false; 2], [true; 2]]);
}

#[test]
fn six_problems_of_a_kind_are_spelled_out() {
    let none: [&str; 0] = [];
    let six = "`0`, `1`, `2`, `3`, `4`, `5`";
    assert_eq!(
        from::<[T; 6]>(none).unwrap_err().to_string(),
        format!("6 missing: {six}")
    );
    assert_eq!(
        from::<[T; 8]>(none).unwrap_err().to_string(),
        format!("8 missing: {six} and 2 more")
    );
    let unused = from::<()>((0..7).map(|at| at.to_string())).unwrap_err();
    assert_eq!(unused.to_string(), format!("7 unused: {six} and 1 more"));
}

#[test]
fn problems_of_several_kinds_are_of_the_structure() {
    assert_eq!(
        from::<(Tensor<u8>,)>(["0", "1"]).unwrap_err().kind(),
        ErrorKind::Structure
    );
    assert_eq!(
        from::<(Tensor<u8>, T)>(["0"]).unwrap_err().kind(),
        ErrorKind::Structure
    );
}

#[test]
fn an_earlier_problem_does_not_hide_an_undecided_variant() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    enum Either {
        Left(T),
        Right(T),
    }
    let error = from::<(T, Either)>(["1"]).unwrap_err().to_string();
    assert!(
        error.ends_with("`1` (which Either of Left, Right)"),
        "{error}"
    );
}
