//! Ranges, solved names, dtype classes and `len`.

use std::collections::HashMap;

use extype::ErrorKind::{DType, Invalid, Shape, UnknownShape};
use extype::{
    DynTensor, ExtensionType, RaggedTensor, Result, Tensor, TensorSpec, TypeSpec, shape, tree,
};

use crate::{assert_round_trip, failure, zeros};

fn message<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.unwrap_err().to_string()
}

/// The sizes below 7 that a pattern of one axis accepts.
macro_rules! accepted {
    ($($axis:tt)*) => {{
        #[derive(Clone, ExtensionType)]
        struct One(#[extype(shape = [$($axis)*])] Tensor<f32>, u8);
        let sizes = Vec::from_iter((0..7).filter(|&size| One::new(zeros(&[size]), 2).is_ok()));
        let spec = |size| OneSpec::new(TensorSpec::any().with_shape([size]), 2);
        assert_eq!(Vec::from_iter((0..7).filter(|&size| spec(size).is_ok())), sizes);
        sizes
    }};
}

#[test]
fn ranges_mean_what_they_do_in_rust() {
    const MOST: usize = 3;
    assert_eq!(accepted!(2..=4), [2, 3, 4]);
    assert_eq!(accepted!(n @ 2..4), [2, 3]);
    assert_eq!(accepted!(5..), [5, 6]);
    assert_eq!(accepted!(..2), [0, 1]);
    assert_eq!(accepted!(n @ ..=0), [0]);
    assert_eq!(accepted!({ MOST } - 1..={ MOST }), [2, 3]);
    assert_eq!(accepted!({ self.1 }..2 * { self.1 }), [2, 3]);
    assert_eq!(accepted!({ self.1 } - 3..), [0; 0]);
}

#[test]
fn a_range_comes_through_a_macro() {
    macro_rules! through {
        ($range:expr, $most:expr) => {
            [accepted!($range), accepted!(n @ $range), accepted!(1..=$most)]
        };
    }
    assert_eq!(through!(1..3, 1 + 1), [[1, 2]; 3]);
}

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq @ 1..={self.most}])]
    ids: Option<Tensor<f32>>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<f32>,
    most: usize,
}

#[test]
fn the_range_of_a_name_holds_wherever_the_name_is() {
    assert_round_trip(&Tokens::new(Some(zeros(&[2, 3])), zeros(&[2, 3]), 3).unwrap());
    assert_eq!(
        message(Tokens::new(Some(zeros(&[2, 4])), zeros(&[2, 4]), 3)),
        "Tokens.ids: axis 1 is 4, but expected 1..=3; declared [batch @ .., seq @ 1..={self.most}]"
    );
    assert_eq!(
        message(Tokens::new(None, zeros(&[4]), 3)),
        "Tokens.ids: `seq` is 4 (from Tokens.mask, axis 0), but expected 1..=3; declared seq @ 1..={self.most}"
    );
}

#[test]
fn a_ragged_axis_lies_in_no_range() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Lines(#[extype(shape = [_, 1..])] RaggedTensor<u8>);
    let lines = RaggedTensor::from_rows([vec![], vec![1]]).unwrap();
    assert_eq!(
        message(Lines::new(lines)),
        "Lines.0: axis 1 is ragged, but expected 1..; declared [_, 1..]"
    );
}

#[test]
fn a_name_in_arithmetic_alone_is_solved_for() {
    assert_eq!(accepted!(3 * n), [0, 3, 6]);
    assert_eq!(accepted!(n * { self.1 } + 1), [1, 3, 5]);
    assert_eq!(accepted!(4 - n), [0, 1, 2, 3, 4]);
    assert_eq!(accepted!(2 * (n - 2)), [0, 2, 4, 6]);
    assert_eq!(accepted!(6 / { self.1 } * n), [0, 3, 6]);
}

#[derive(Clone, Debug, ExtensionType)]
struct Heads {
    #[extype(shape = [size * groups])]
    grouped: Tensor<f32>,
    #[extype(shape = [{self.heads} * size])]
    packed: Tensor<f32>,
    heads: usize,
}

#[test]
fn one_solution_leads_to_the_next() -> Result<()> {
    let heads = Heads::new(zeros(&[20]), zeros(&[12]), 3)?;
    assert_eq!(
        (
            tree::dim_size(&heads, "size")?,
            tree::dim_size(&heads, "groups")?
        ),
        (4, 5)
    );
    assert_eq!(Heads::declared_spec().check(&heads)?.get("groups"), Some(5));
    assert_eq!(
        message(heads.with_heads(5)),
        "Heads.packed: axis 0 is 12, but no whole `size` makes `5 * size` that size; declared [{self.heads} * size]"
    );
    assert_eq!(
        failure(heads.with_grouped(zeros(&[21]))),
        (Shape, "grouped".into())
    );

    let none = Heads::new(zeros(&[7]), zeros(&[0]), 0)?;
    assert_eq!(failure(tree::dim_size(&none, "size")).0, UnknownShape);
    assert_eq!(
        failure(none.with_packed(zeros(&[1]))),
        (Shape, "packed".into())
    );
    Ok(())
}

#[test]
fn a_solved_name_can_be_tied_and_solved_through_a_tie() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Outer(
        #[extype(dims(size = 2 * half, groups))] Heads,
        #[extype(shape = [groups])] Tensor<f32>,
    );
    let heads = Heads::new(zeros(&[20]), zeros(&[12]), 3)?;
    assert_eq!(
        tree::dim_size(&Outer::new(heads.clone(), zeros(&[5]))?, "half")?,
        2
    );
    assert_eq!(failure(Outer::new(heads, zeros(&[4]))), (Shape, "1".into()));
    assert_eq!(
        failure(Outer::new(
            Heads::new(zeros(&[15]), zeros(&[9]), 3)?,
            zeros(&[5])
        )),
        (Shape, "0".into())
    );
    Ok(())
}

#[test]
fn a_name_whose_tensors_are_absent_is_not_solved_for() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Loose(
        #[extype(shape = [n])] Option<Tensor<f32>>,
        #[extype(shape = [2 * n])] Tensor<f32>,
    );
    assert_eq!(
        failure(tree::dim_size(&Loose::new(None, zeros(&[5])).unwrap(), "n")).0,
        UnknownShape
    );
}

#[test]
fn dim_size_finds_the_outermost_types_that_have_the_name() -> Result<()> {
    let tokens = |dims: &[usize]| Tokens::new(None, zeros(dims), 9);
    assert_eq!(
        tree::dim_size(&vec![tokens(&[2, 3])?, tokens(&[3])?], "seq")?,
        3
    );
    assert_eq!(tree::dim_size(&tokens(&[2, 3])?, "batch")?, 2);
    assert_eq!(
        message(tree::dim_size(&tokens(&[3])?, "batch")),
        "expected `batch` to cover one axis, found []"
    );
    assert_eq!(
        failure(tree::dim_size(&(tokens(&[3])?, tokens(&[4])?), "seq")),
        (Shape, "1".into())
    );
    assert_eq!(
        failure(tree::dim_size(&tokens(&[3])?, "sequence")).0,
        Invalid
    );
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Classes {
    #[extype(dtype = float)]
    weights: DynTensor,
    #[extype(dtype = int)]
    ids: Vec<DynTensor>,
    #[extype(dtype = int, default)]
    typed: Option<Tensor<u8>>,
}

#[test]
fn a_class_takes_just_its_dtypes() -> Result<()> {
    let of = |dtype| DynTensor::zeros(dtype, [1]).unwrap();
    let names = |test: &dyn Fn(DynTensor) -> bool| {
        Vec::from_iter(
            extype::DType::ALL
                .iter()
                .filter(|&&dtype| test(of(dtype)))
                .map(|dtype| dtype.name()),
        )
        .join(" ")
    };
    let floats = of(extype::DType::F32);
    assert_eq!(
        names(&|tensor| Classes::new(tensor, vec![]).is_ok()),
        "f16 bf16 f32 f64 f8e4m3 f8e5m2"
    );
    assert_eq!(
        names(&|tensor| Classes::new(floats.clone(), vec![tensor]).is_ok()),
        "i8 i16 i32 i64 u8 u16 u32 u64"
    );
    assert_eq!(
        message(Classes::new(floats.clone(), vec![floats])),
        "Classes.ids[0]: expected an integer dtype, found f32"
    );
    let spec = ClassesSpec::new(
        TensorSpec::new(extype::DType::I8, shape![_]),
        vec![].into(),
        None.into(),
    );
    assert_eq!(failure(spec), (DType, "weights".into()));
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Model {
    #[extype(len = {self.depth}, shape = [3])]
    layers: Vec<Vec<Tensor<f32>>>,
    #[extype(len = heads @ 1..)]
    names: HashMap<String, u8>,
    #[extype(len = heads + 1)]
    offsets: Option<Vec<u8>>,
    #[extype(shape = [heads])]
    scales: Tensor<f32>,
    depth: u8,
}

#[test]
fn len_is_that_of_the_outermost_container() -> Result<()> {
    let model = Model::new(
        vec![vec![zeros(&[3]); 5]; 2],
        [("a".into(), 0)].into(),
        None,
        zeros(&[1]),
        2,
    )?;
    assert_round_trip(&model);
    assert!(model.with_offsets(Some(vec![0, 1])).is_ok());
    assert_eq!(
        message(model.with_depth(3)),
        "Model.layers: its length is 2, but `{self.depth}` is 3; declared len = {self.depth}"
    );
    assert_eq!(
        message(model.with_offsets(Some(vec![0]))),
        "Model.offsets: its length is 1, but `heads + 1` is 2; declared len = heads + 1"
    );
    assert_eq!(
        message(model.with_scales(zeros(&[2]))),
        "Model.scales: axis 0 is 2, but `heads` is 1 (from the length of Model.names); declared [heads]"
    );
    assert_eq!(
        message(Model::new(vec![], [].into(), None, zeros(&[0]), 0)),
        "Model.names: its length is 0, but expected 1..; declared len = heads @ 1.."
    );
    Ok(())
}

#[test]
fn specs_show_the_attributes() {
    #[derive(Clone, ExtensionType)]
    #[extype(rows = batch)]
    struct State {
        #[extype(shape = [1.., batch @ .., seq @ 1..=512], dtype = float)]
        h: DynTensor,
        #[extype(shape = [2 * half], shared)]
        mean: Tensor<f32>,
        #[extype(len = batch)]
        ids: Vec<String>,
        #[extype(len = 3)]
        table: HashMap<u8, Vec<u8>>,
    }
    assert_eq!(
        State::declared_spec().to_string(),
        "State<rows = batch> { h: float[1.., batch @ .., seq @ 1..=512], mean: shared f32[2 * half], \
         ids: [String; batch], table: {_: [u8; _]; 3} }"
    );
}

#[test]
fn each_of_many_names_has_its_own_size() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Wide(
        #[extype(shape = [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r])] Tensor<f32>,
        #[extype(shape = [h, i, j, p, q, r])] Tensor<f32>,
    );
    let wide = zeros(&[0, 1, 1, 1, 1, 1, 1, 2, 3, 4, 1, 1, 1, 1, 1, 5, 6, 7]);
    let sizes = [2, 3, 4, 5, 6, 7];
    let value = Wide::new(wide.clone(), zeros(&sizes))?;
    assert_eq!(
        ["h", "i", "j", "p", "q", "r"].map(|name| tree::dim_size(&value, name).unwrap()),
        sizes
    );
    for axis in 0..sizes.len() {
        let mut wrong = sizes;
        wrong[axis] += 1;
        assert_eq!(
            Wide::new(wide.clone(), zeros(&wrong)).unwrap_err().kind(),
            Shape
        );
    }
    Ok(())
}

#[test]
fn a_ragged_axis_gives_a_name_no_size() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Lines(
        #[extype(shape = [_, width])] RaggedTensor<u8>,
        #[extype(shape = [width])] Option<Tensor<u8>>,
    );
    let lines = Lines::new(RaggedTensor::from_rows([vec![], vec![1]])?, None)?;
    for width in [0, 1] {
        let refused = Lines::new(lines.0.clone(), Some(Tensor::zeros([width])?));
        assert_eq!(refused.unwrap_err().kind(), Shape);
    }
    Ok(())
}

#[test]
fn a_constant_len_holds_without_any_tensor() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Pair(#[extype(len = 2)] Vec<u8>);
    assert_eq!(
        [1, 2, 3].map(|len| Pair::new(vec![0; len]).is_ok()),
        [false, true, false]
    );
}

#[test]
fn a_tied_group_must_have_the_same_axes_not_only_as_many_positions() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Inner(#[extype(shape = [batch @ ..])] Tensor<f32>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Outer(
        #[extype(dims(batch))] Inner,
        #[extype(shape = [batch @ ..])] Tensor<f32>,
    );
    let six = Inner::new(zeros(&[6]))?;
    assert!(Outer::new(six.clone(), zeros(&[6])).is_ok());
    assert_eq!(Outer::new(six, zeros(&[2, 3])).unwrap_err().kind(), Shape);
    Ok(())
}
