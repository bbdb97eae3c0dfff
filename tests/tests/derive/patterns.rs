//! Each form of `shape` and `dims` reaches the runtime with its meaning.

use std::collections::BTreeMap;

use extype::{ErrorKind, ExtensionType, Tensor};

use crate::{assert_round_trip, failure, zeros};

const WIDTH: usize = 3;

/// Asserts which dims a one-field struct with this pattern takes.
macro_rules! assert_pattern {
    ($pattern:tt takes $($good:expr),+; refuses $($bad:expr),+) => {{
        #[derive(Clone, Debug, ExtensionType)]
        struct Holder(#[extype(shape = $pattern)] Tensor<f32>);
        $(assert_round_trip(&Holder::new(zeros(&$good)).unwrap());)+
        $(assert_eq!(failure(Holder::new(zeros(&$bad))).0, ErrorKind::Shape);)+
    }};
}

#[test]
fn sizes_names_and_wildcards() {
    assert_pattern!([] takes []; refuses [1]);
    assert_pattern!([2, _,] takes [2, 0], [2, 5]; refuses [1, 5], [2], [2, 1, 1]);
    assert_pattern!([n, r#n] takes [4, 4]; refuses [4, 5]);
    assert_pattern!([{WIDTH}, {self::WIDTH + 1}, 0x2_usize] takes [3, 4, 2]; refuses [3, 3, 2]);
    assert_pattern!([{ let half = WIDTH; half * 2 }] takes [6]; refuses [3]);
}

#[test]
fn a_rest_stands_anywhere() {
    assert_pattern!([.., 2] takes [2], [5, 6, 2]; refuses [], [2, 5]);
    assert_pattern!([1, middle @ .., 2] takes [1, 2], [1, 7, 2]; refuses [1], [7, 1, 2]);
    assert_pattern!([1, ..] takes [1], [1, 7]; refuses [7, 1]);
}

#[test]
fn arithmetic_has_the_usual_precedence_and_order() {
    assert_pattern!([1 + 2 * n, n] takes [7, 3]; refuses [9, 3]);
    assert_pattern!([(1 + 2) * n, n] takes [9, 3]; refuses [7, 3]);
    assert_pattern!([n, n - 2 - 1, n / 2 / 2] takes [8, 5, 2]; refuses [8, 7, 2], [8, 5, 8]);
    assert_pattern!([(n), {WIDTH} * n] takes [2, 6]; refuses [2, 5]);
}

#[test]
fn a_group_is_shared_between_fields_and_reaches_through_containers() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Frames {
        #[extype(shape = [batch @ .., 2])]
        first: Tensor<f32>,
        #[extype(shape = [batch @ ..])]
        others: BTreeMap<u8, Vec<Option<Tensor<f32>>>>,
    }
    let frames = |dims| {
        Frames::new(
            zeros(&[4, 5, 2]),
            [(7, vec![None, Some(zeros(dims))])].into(),
        )
    };
    assert_round_trip(&frames(&[4, 5]).unwrap());
    assert_eq!(
        failure(frames(&[4])),
        (ErrorKind::Shape, "others[7][1]".into())
    );
}

#[test]
fn a_size_may_read_the_value() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Heads {
        r#type: i8,
        names: Vec<String>,
        #[extype(shape = [{self.r#type}, {self.names.len()}, 2 * {self.r#type()}])]
        weight: Tensor<f32>,
    }
    let heads = Heads::new(2, vec!["a".into()], zeros(&[2, 1, 4])).unwrap();
    assert_round_trip(&heads);
    assert_eq!(failure(heads.with_names(Vec::new())).1, "weight");
    assert_eq!(failure(heads.with_type(-2)).1, "weight");
    let message = heads.with_type(3).unwrap_err().to_string();
    assert!(
        message.contains("[{self.type}, {self.names.len()}, 2 * {self.type()}]"),
        "{message}"
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Linear(#[extype(shape = [batch @ .., output, input])] Tensor<f32>);

fn linear(dims: &[usize]) -> Linear {
    Linear::new(zeros(dims)).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct Mlp {
    #[extype(dims(input = hidden, output = 4 * hidden, batch))]
    up: Linear,
    #[extype(dims(input = 4 * hidden, output = hidden, batch,))]
    down: Vec<Linear>,
}

#[test]
fn dims_ties_nested_names_to_names_arithmetic_and_groups() {
    let mlp = |down| Mlp::new(linear(&[5, 8, 2]), vec![linear(down)]);
    assert_round_trip(&mlp(&[5, 2, 8]).unwrap());
    for down in [&[5, 3, 8][..], &[5, 2, 7], &[2, 8]] {
        let (kind, path) = failure(mlp(down));
        assert!(
            kind == ErrorKind::Shape && path.starts_with("down[0]"),
            "{kind:?} at {path}"
        );
    }
}

#[test]
fn a_name_from_a_tie_can_be_tied_again() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Model {
        width: u16,
        #[extype(dims(hidden = {self.width}))]
        mlp: Mlp,
    }
    let model = Model::new(2, Mlp::new(linear(&[8, 2]), Vec::new()).unwrap()).unwrap();
    assert_eq!(failure(model.with_width(3)).0, ErrorKind::Shape);
}
