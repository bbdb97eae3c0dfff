//! What declared patterns imply for a spec's leaves, and for nested values.

use extype::DType::F32;
use extype::{
    ErrorKind, ExtensionType, RaggedSpec, SpecOf, Tensor, TensorShape, TensorSpec, TypeSpec, shape,
    spec_of, tree,
};
use serde_json::{Value, json};

use crate::{fails, floats};

type T = Tensor<f32>;

fn tensor(shape: TensorShape) -> TensorSpec {
    TensorSpec::new(F32, shape)
}

fn shapes(spec: &impl TypeSpec) -> Vec<String> {
    spec.tensor_specs()
        .iter()
        .map(|tensor| tensor.shape().to_string())
        .collect()
}

#[derive(Clone, Debug, ExtensionType)]
struct Pair {
    #[extype(shape = [n])]
    a: T,
    #[extype(shape = [n])]
    b: T,
}

#[test]
fn a_size_that_the_value_holds_reaches_the_leaves() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Config {
        layers: u8,
        heads: u8,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Attention {
        config: Config,
        width: u32,
        #[extype(shape = [{self.config.heads}, {self.width}, {self.width.pow(2)}])]
        keys: T,
    }
    let spec = |shape| AttentionSpec::new(ConfigSpec::new(9, 2)?, 3, tensor(shape));
    assert_eq!(spec(shape![..]).unwrap().keys().dims().unwrap(), [2, 3, -1]);
    assert_eq!(spec(shape![_, 4, _]).unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn sizes_pass_through_ties_and_groups_in_any_order() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Chain {
        #[extype(dims(n = 2 * m))]
        last: Pair,
        #[extype(shape = [m, group @ .., _])]
        middle: T,
        #[extype(shape = [1, group @ .., m])]
        first: T,
    }
    let spec =
        |first| ChainSpec::new(Pair::declared_spec(), tensor(shape![..]), tensor(first)).unwrap();
    assert_eq!(
        shapes(&spec(shape![1, 7, 8, 3])),
        ["[6]", "[6]", "[3, 7, 8, _]", "[1, 7, 8, 3]"]
    );
    assert_eq!(
        shapes(&spec(shape![1, _, _, 3]))[2],
        "[3, group.0, group.1, _]"
    );
    assert_eq!(shapes(&spec(shape![1, 7, .., 3]))[2], "[3, 7, .., _]");
    assert_eq!(
        shapes(&Chain::declared_spec()),
        [
            "[2 * m]",
            "[2 * m]",
            "[m, group @ .., _]",
            "[1, group @ .., m]"
        ]
    );
}

#[test]
fn a_getter_names_only_the_dims_of_its_own_type() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Grid(#[extype(shape = [rows, columns])] T);
    #[derive(Clone, Debug, ExtensionType)]
    struct Two {
        #[extype(dims(rows))]
        grids: Vec<Grid>,
    }
    let grids = |dims: [[usize; 2]; 2]| dims.map(|dims| Grid::new(floats(&dims)).unwrap()).to_vec();
    let spec = Two::declared_spec().grids();
    assert!(spec.accepts(&grids([[1, 2], [1, 3]])) && !spec.accepts(&grids([[1, 2], [3, 2]])));
}

#[test]
fn a_declared_name_proves_a_written_one_once_in_a_value() {
    let written = || PairSpec::new(tensor(shape![k]), tensor(shape![k])).unwrap();
    assert!(Pair::declared_spec().is_subtype_of(&written()));
    assert!(
        !SpecOf::<Vec<Pair>>::declared().is_subtype_of(&SpecOf::<Vec<Pair>>::any_length(written()))
    );
}

#[test]
fn a_part_that_cannot_be_present_leaves_the_rest_usable() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Biased {
        #[extype(shape = [batch @ .., n])]
        weight: T,
        #[extype(shape = [batch @ .., n])]
        bias: Option<T>,
    }
    let spec = |weight, bias| BiasedSpec::new(tensor(weight), SpecOf::optional(tensor(bias)));
    assert!(spec(shape![2], shape![3]).is_err());
    assert!(
        spec(shape![2], shape![_])
            .unwrap()
            .is_compatible_with(&spec(shape![_], shape![3]).unwrap())
    );
}

#[test]
fn a_contradiction_in_a_spec_is_explained() {
    let message = "Pair.b: expected shape [2], found [3]; declared [n]";
    fails(
        PairSpec::new(tensor(shape![2]), tensor(shape![3])),
        ErrorKind::Shape,
        message,
    );
    let message = "expected shape [n = 2, n = 2], found [n = 2, n = 3]";
    fails(
        tensor(shape![2, 3]).with_dim_names(&["n", "n"]),
        ErrorKind::Shape,
        message,
    );
}

#[test]
fn a_tie_gives_a_size_to_a_name_whose_tensors_are_absent() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Gate {
        #[extype(shape = [n])]
        bias: Option<T>,
        #[extype(shape = [2 * n])]
        weight: T,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Cell {
        #[extype(shape = [hidden])]
        state: T,
        #[extype(dims(n = hidden))]
        gate: Gate,
    }
    let cell = |hidden| Cell::new(floats(&[hidden]), Gate::new(None, floats(&[6]))?);
    assert!(cell(3).is_ok());
    fails(
        cell(4),
        ErrorKind::Shape,
        "Cell.gate.weight: axis 0 is 6, but `2 * n` is 8; declared [2 * n]",
    );
}

#[test]
fn the_parts_of_a_ragged_tensor_get_its_sizes() {
    assert_eq!(
        shapes(&RaggedSpec::new(F32, shape![4, _, _, 3], 2)),
        ["[_, 3]", "[5]", "[_]"]
    );
    assert_eq!(
        shapes(&RaggedSpec::new(F32, shape![4, _, 2, .., 3], 1)),
        ["[_, 2, .., 3]", "[5]"]
    );
    assert_eq!(shapes(&RaggedSpec::new(F32, shape![4, 3], 0)), ["[4, 3]"]);
}

#[test]
fn a_tensor_is_optional_if_anything_above_it_is() {
    let spec = SpecOf::<(T, Option<(T,)>, T)>::from((
        tensor(shape![]),
        SpecOf::optional((tensor(shape![]),).into()),
        tensor(shape![]).with_optional(true),
    ));
    assert!(
        spec.tensor_specs()
            .iter()
            .map(TensorSpec::is_optional)
            .eq([false, true, true])
    );
}

#[test]
fn a_batch_of_a_custom_type_keeps_only_dtypes_and_units() {
    let types = json!([{"name": "A", "custom_batch": true, "fields": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}]);
    let of = |ty: &str, value: &str| json!({"static": {"type": ty, "value": value}});
    let nodes: Value = json!([{"struct": 0}, {"shape": [2]}, of("u8", "1"), of("()", "()")]);
    let spec: extype::AnySpec =
        serde_json::from_value(json!({"version": 1, "types": types, "nodes": nodes})).unwrap();
    let batched = spec.batched(Some(3)).unwrap();
    assert_eq!(batched.to_string(), "A { a: shape[..], b: u8, c: () }");
    assert_eq!(json!(batched)["nodes"][3], of("()", "()"));
}

#[test]
fn unflatten_holds_tensors_to_written_names_and_fills_in_defaults() {
    let spec = SpecOf::<(T, T)>::from((tensor(shape![n]), tensor(shape![n])));
    let unflatten = |sizes: &[usize]| {
        tree::unflatten::<(T, T)>(&spec, sizes.iter().map(|&n| floats(&[n]).into()))
    };
    assert!(unflatten(&[2, 2]).is_ok());
    assert_eq!(unflatten(&[2, 3]).unwrap_err().kind(), ErrorKind::Shape);
    fails(
        unflatten(&[2; 5]),
        ErrorKind::Structure,
        "expected 2 tensors, found 5",
    );
    let ragged = extype::RaggedTensor::<f32>::from_rows([[1.0]]).unwrap();
    let two_rows = RaggedSpec::new(F32, shape![2, _], 1);
    assert!(
        tree::unflatten::<extype::RaggedTensor<f32>>(&two_rows, tree::flatten(&ragged).unwrap())
            .is_err()
    );

    #[derive(Clone, Debug, ExtensionType)]
    struct Step(#[extype(default = 7)] u8);
    #[derive(Clone, Debug, ExtensionType)]
    struct Needed(u8, TensorShape);
    assert_eq!(
        tree::unflatten::<Step>(&Step::declared_spec(), []).unwrap(),
        Step(7)
    );
    let message = "Needed.0: expected a spec that gives one u8, found any u8";
    fails(
        tree::unflatten::<Needed>(&Needed::declared_spec(), []),
        ErrorKind::Structure,
        message,
    );
    assert_eq!(spec_of(&Needed(1, shape![2, _]))._1(), shape![2, _]);
}
