use std::collections::BTreeMap;

use extype::{Error, ErrorKind, ExtensionType, RaggedTensor, SparseTensor, Tensor, shape, tree};
use extype_tests::alloc::allocations;

use crate::model::{Head, Model, Remote, composites, extras, fails, model};

fn floats(value: &Model) -> Vec<f32> {
    tree::leaves::<Tensor<f32>>(value)
        .unwrap()
        .iter()
        .flat_map(|leaf| leaf.as_slice())
        .copied()
        .collect()
}

fn add(a: &Tensor<f32>, b: &Tensor<f32>) -> Tensor<f32> {
    Tensor::from_vec(
        a.as_slice()
            .iter()
            .zip(b.as_slice())
            .map(|(a, b)| a + b)
            .collect(),
        a.dims(),
    )
    .unwrap()
}

#[test]
fn leaves_are_borrowed_in_order() {
    let value = model();
    assert_eq!(floats(&value), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    let integers = tree::leaves::<Tensor<i64>>(&value).unwrap();
    assert!(matches!(integers[..], [only] if std::ptr::eq(only, value.steps())));
}

#[test]
fn map_changes_one_type_and_keeps_the_rest() {
    let value = model();
    let negated = tree::map(&value, |leaf: &Tensor<f32>| leaf.map(|x| -x)).unwrap();
    assert_eq!(floats(&negated), [-1.0, -2.0, -3.0, -4.0, -5.0, -6.0, -7.0]);
    assert_eq!(
        negated.steps().as_slice().as_ptr(),
        value.steps().as_slice().as_ptr()
    );
    assert_eq!(
        tree::map(&negated, |leaf: &Tensor<f32>| leaf.map(|x| -x)).unwrap(),
        value
    );
}

#[test]
fn foreign_leaves_never_go_through_the_host() {
    let value = (
        Remote {
            elements: vec![1.0],
            device: 1,
        },
        Tensor::scalar(1),
    );
    assert_eq!(
        tree::map(&value, |leaf: &Remote| Remote {
            device: 2,
            ..leaf.clone()
        })
        .unwrap()
        .0
        .device,
        2
    );
    assert_eq!(
        tree::map(&value, |_: &Tensor<i32>| Tensor::scalar(2))
            .unwrap()
            .0,
        value.0
    );
}

#[test]
fn the_result_is_checked() {
    let error = tree::map(&model(), |leaf: &Tensor<f32>| {
        leaf.reshape([leaf.len()]).unwrap()
    })
    .unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_string().as_str()),
        (ErrorKind::Shape, "layers[0].weight")
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Branch {
    children: Vec<Branch>,
    weight: Option<Tensor<f32>>,
}

#[test]
fn a_leaf_type_that_cannot_occur_is_an_error() {
    let bare = Branch::new(vec![], None).unwrap();
    let message = "expected a type that can hold a `Tensor<f64>`, found `Branch`; `leaves_dyn` and `map_dyn` see every leaf";
    fails(
        tree::leaves::<Tensor<f64>>(&bare),
        ErrorKind::Unsupported,
        message,
    );
    fails(
        tree::map(&bare, Tensor::<f64>::clone),
        ErrorKind::Unsupported,
        message,
    );
    fails(
        tree::zip_map(&bare, &bare, |a: &Tensor<f64>, _| a.clone()),
        ErrorKind::Unsupported,
        message,
    );
}

#[test]
fn a_leaf_type_that_is_only_absent_is_not() {
    let bare = Branch::new(vec![], None).unwrap();
    assert!(tree::leaves::<Tensor<f32>>(&bare).unwrap().is_empty());
    assert_eq!(tree::map(&bare, Tensor::<f32>::clone).unwrap(), bare);
    assert_eq!(
        tree::map(&Head::Tied, Tensor::<f32>::clone).unwrap(),
        Head::Tied
    );
    assert!(tree::map(&None::<RaggedTensor<u8>>, Tensor::<u8>::clone).is_ok());
    assert!(tree::map(&None::<RaggedTensor<u8>>, Tensor::<i64>::clone).is_err());
}

#[test]
fn map_sees_values_and_never_places() {
    let (ragged, sparse) =
        tree::map(&composites(), |leaf: &Tensor<i64>| leaf.map(|x| x * 10)).unwrap();
    assert_eq!(
        ragged,
        RaggedTensor::from_rows([vec![10, 20], vec![30]]).unwrap()
    );
    assert_eq!(
        sparse,
        SparseTensor::new([[0, 1], [1, 0]], [40, 50], [2, 2]).unwrap()
    );
    assert_eq!(
        tree::leaves::<Tensor<i64>>(&composites()).unwrap(),
        [&[1, 2, 3].into(), &[4, 5].into()]
    );
    fails(
        tree::map(&composites(), |leaf: &Tensor<i64>| {
            leaf.slice(0..2).unwrap()
        }),
        ErrorKind::Shape,
        "0: expected 3 values, as the row splits say, found shape [2]",
    );
}

#[test]
fn zip_map_pairs_by_path() {
    let other = tree::map(&model(), |leaf: &Tensor<f32>| leaf.map(|x| x * 10.0)).unwrap();
    let sum = tree::zip_map(&model(), &other.with_steps(Tensor::scalar(0)).unwrap(), add).unwrap();
    assert_eq!(floats(&sum), [11.0, 22.0, 33.0, 44.0, 55.0, 66.0, 77.0]);
    assert_eq!(sum.steps(), model().steps());
}

#[test]
fn zip_map_refuses_another_structure() {
    use ErrorKind::{Shape, Static, Structure};
    let value = model();
    let refuses = |other: extype::Result<Model>, kind, message| {
        fails(tree::zip_map(&value, &other.unwrap(), add), kind, message)
    };
    let unbiased = value
        .layers()
        .iter()
        .map(|layer| layer.with_bias(None).unwrap())
        .collect();
    refuses(
        value.with_layers(unbiased),
        Structure,
        "Model.layers[0].bias: the first value has Some, but the second has None",
    );
    refuses(
        value.with_layers(vec![]),
        Structure,
        "Model.layers: the first value has a sequence of 2, but the second has a sequence of 0",
    );
    refuses(
        value.with_head(Head::Tied),
        Structure,
        "Model.head: the first value has Head::Own, but the second has Head::Tied",
    );
    refuses(
        value.with_name("n".into()),
        Static,
        r#"Model.name: the first value has "m", but the second has "n""#,
    );
    refuses(
        value.with_window(0..4),
        Static,
        "Model.window: the first value has 0..3, but the second has 0..4",
    );
    refuses(
        value.with_input(shape![2]),
        Shape,
        "Model.input: the first value has the shape [_, 2], but the second has the shape [2]",
    );
    refuses(
        value.with_extras(extras(&["a", "c"])),
        Structure,
        r#"Model.extras: expected the same keys, but only the first value has "b", and only the second value has "c""#,
    );
    refuses(
        value.with_extras(extras(&["a", "b", "c"])),
        Structure,
        r#"Model.extras: expected the same keys, but only the second value has "c""#,
    );
}

#[test]
fn zip_map_refuses_values_in_other_places() {
    let second = |_: &Tensor<i64>, b: &Tensor<i64>| b.clone();
    let (ragged, sparse) = composites();
    let zeros = ragged.with_values(Tensor::from([0; 3])).unwrap();
    assert_eq!(tree::zip_map(&ragged, &zeros, second).unwrap(), zeros);
    fails(
        tree::zip_map(
            &ragged,
            &RaggedTensor::from_rows([vec![1], vec![2, 3]]).unwrap(),
            second,
        ),
        ErrorKind::Shape,
        "expected the same row splits in both values, found others in the second",
    );
    let moved = SparseTensor::new([[0, 0], [1, 0]], [4, 5], [2, 2]).unwrap();
    assert_eq!(
        tree::zip_map(&sparse, &moved, second).unwrap_err().kind(),
        ErrorKind::Shape
    );
}

#[derive(Debug, PartialEq)]
enum Trouble {
    Mine(String),
    Library(ErrorKind),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Library(error.kind())
    }
}

#[test]
fn try_map_gives_paths_and_returns_the_callers_error() {
    let mut seen = Vec::new();
    let outcome = tree::try_map(&model(), |path, leaf: &Tensor<f32>| {
        seen.push(path.to_string());
        if leaf.as_slice() == [6.0] {
            Err(Trouble::Mine(path.to_dotted()))
        } else {
            Ok(leaf.clone())
        }
    });
    assert_eq!(outcome, Err(Trouble::Mine("extras.b".into())));
    assert_eq!(
        seen,
        [
            "layers[0].weight",
            "layers[0].bias",
            "layers[1].weight",
            r#"extras["a"]"#,
            r#"extras["b"]"#
        ]
    );
}

#[test]
fn try_zip_map_converts_our_errors() {
    let tied = model().with_head(Head::Tied).unwrap();
    let outcome = tree::try_zip_map(&model(), &tied, |_, a, b| Ok(add(a, b)));
    assert_eq!(outcome, Err(Trouble::Library(ErrorKind::Structure)));
    let outcome = tree::try_zip_map(&tied, &tied, |path, _: &Tensor<i64>, _| {
        Err(Trouble::Mine(path.to_string()))
    });
    assert_eq!(outcome, Err(Trouble::Mine("steps".into())));
}

#[test]
fn our_own_error_gains_the_path() {
    fails(
        tree::try_map(&model(), |_, leaf: &Tensor<i64>| leaf.reshape([2])),
        ErrorKind::Shape,
        "Model.steps: expected 2 elements for shape [2], found 1",
    );
}

#[test]
fn wide_values_map_and_fail_briefly() {
    let wide = |from: u32| {
        (from..from + 100_000)
            .map(|key| (key, Tensor::scalar(1f32)))
            .collect::<BTreeMap<_, _>>()
    };
    let ones = wide(0);
    assert!(tree::zip_map(&ones, &ones, |a: &Tensor<f32>, _| a.clone()).unwrap() == ones);
    assert!(
        tree::zip_map(&ones, &wide(50_000), add)
            .unwrap_err()
            .to_string()
            .len()
            < 200
    );
}

#[test]
fn mapping_allocates_nothing_for_a_leaf() {
    let layers = vec![model().layers()[0].clone(); 160];
    assert_eq!(
        allocations(|| tree::map(&layers, Tensor::<f32>::clone).unwrap()),
        1
    );
    assert_eq!(
        allocations(|| tree::zip_map(&layers, &layers, |a: &Tensor<f32>, _| a.clone()).unwrap()),
        1
    );
    assert_eq!(
        allocations(|| tree::map_dyn(&layers, Clone::clone).unwrap()),
        1
    );
    // One more holds the path.
    assert_eq!(
        allocations(
            || tree::try_map(&layers, |_, leaf: &Tensor<f32>| Ok::<_, Error>(
                leaf.clone()
            ))
            .unwrap()
        ),
        2
    );
}
