//! `rows`, `shared` and `len`, under everything that has rows.

use std::collections::BTreeMap;
use std::fmt::Debug;

use extype::ErrorKind::{Index, Invalid, Shape, Structure, Unsupported};
use extype::{ExtensionType, RaggedTensor, Result, Scan, Stacker, Tensor, TensorArray, TypeSpec};
use extype::{batch, control};

use crate::fails;

/// Stacks the items, and holds every way of cutting and joining the batch to the plain list.
#[track_caller]
fn round_trip<T: ExtensionType + PartialEq + Debug>(items: &[T]) -> Result<T> {
    let pick = |indices: &[usize]| batch::stack(indices.iter().map(|&index| &items[index]));
    let whole = batch::stack(items)?;
    assert_eq!(batch::len(&whole)?, 3);
    assert_eq!(batch::unstack(&whole).collect::<Result<Vec<_>>>()?, items);
    assert_eq!(batch::index(&whole, 1)?, items[1]);
    assert_eq!(batch::gather(&whole, &[2, 0, 2, 1])?, pick(&[2, 0, 2, 1])?);
    assert_eq!(batch::slice(&whole, 1..)?, pick(&[1, 2])?);
    let parts = batch::split(&whole, &[2, 0, 1])?;
    assert_eq!([&parts[0], &parts[2]], [&pick(&[0, 1])?, &pick(&[2])?]);
    assert_eq!(batch::concat(&parts)?, whole);
    assert_eq!(Stacker::new().stack(items)?, whole);
    assert_eq!(control::map_fn(&whole, Ok)?, whole);

    let (padded, padding) = batch::pad_stack(items)?;
    assert_eq!(
        (&padded, &*batch::unpad(&padded, &padding)?),
        (&whole, items)
    );

    let array = TensorArray::<T>::builder(3)
        .clear_after_read(false)
        .build()?;
    array.scatter(&[2, 1, 0], &whole)?;
    assert_eq!(array.stack()?, pick(&[2, 1, 0])?);

    let item_spec = extype::infer_spec(items)?;
    assert!(
        item_spec.batched(Some(3))?.accepts(&whole) && item_spec.batched(None)?.accepts(&whole)
    );
    assert!(!item_spec.batched(Some(2))?.accepts(&whole));
    assert!(
        items
            .iter()
            .all(|item| whole.spec().unbatched().unwrap().accepts(item))
    );
    let twice = batch::stack([&items[0]; 2])?;
    assert_eq!(items[0].spec().batched(Some(2))?, twice.spec());
    assert_eq!(twice.spec().unbatched()?, items[0].spec());

    let none: T = Scan::new()
        .output_spec(items[0].spec())
        .map(&Tensor::<u8>::zeros([0])?, |_| unreachable!())?;
    assert_eq!(batch::len(&none)?, 0);

    let of_batches = batch::stack([&whole, &pick(&[1, 1, 0])?])?;
    assert_eq!(batch::index(&of_batches, 1)?, pick(&[1, 1, 0])?);
    Ok(whole)
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Lstm {
    #[extype(shape = [layers, batch @ .., hidden])]
    h: Tensor<i32>,
    #[extype(shape = [hidden], shared)]
    mean: Tensor<i32>,
}

fn lstm(id: i32) -> Lstm {
    Lstm::new([[id, 1], [id, 2], [id, 3]].into(), [7, 8].into()).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct Transition {
    #[extype(shape = [batch @ ..])]
    reward: Tensor<i32>,
    #[extype(dims(batch))]
    state: Lstm,
}

#[test]
fn a_recurrent_state_inside_a_transition() -> Result<()> {
    // As many items as layers, so that no check of sizes could hide a wrong axis.
    let items = [10, 20, 30].map(|id| Transition::new(Tensor::scalar(id), lstm(id)).unwrap());
    let whole = round_trip(&items)?;
    assert_eq!(
        whole.state().h().index(1)?,
        Tensor::from([[10, 2], [20, 2], [30, 2]])
    );
    assert_eq!(whole.state().mean(), &Tensor::from([7, 8]));
    Ok(())
}

#[test]
fn a_time_major_rollout() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = envs)]
    struct Rollout {
        #[extype(shape = [time, envs @ .., 1])]
        observations: Tensor<i32>,
        #[extype(shape = [time, envs @ ..])]
        rewards: Tensor<i32>,
        #[extype(dims(batch = envs))]
        last_state: Lstm,
        /// Without a pattern, its rows are axis 0.
        steps: Tensor<i32>,
    }
    let rollout = |id: i32| {
        Rollout::new(
            [[id], [id + 1]].into(),
            [id, -id].into(),
            lstm(id),
            Tensor::scalar(id),
        )
    };
    let whole = round_trip(&[rollout(10)?, rollout(20)?, rollout(30)?])?;
    assert_eq!(
        whole.rewards(),
        &Tensor::from([[10, 20, 30], [-10, -20, -30]])
    );
    assert_eq!(whole.steps(), &Tensor::from([10, 20, 30]));
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Output {
    #[extype(shape = [batch @ .., classes])]
    logits: Tensor<f32>,
    #[extype(shared)]
    loss: Tensor<f32>,
}

#[test]
fn an_output_with_one_scalar_loss() -> Result<()> {
    let output = |first, loss| Output::new([first, 0.0].into(), Tensor::scalar(loss)).unwrap();
    let whole = round_trip(&[output(1.0, 0.5), output(2.0, 0.5), output(3.0, 0.5)])?;
    assert_eq!(whole.loss(), &Tensor::scalar(0.5));
    let message = "Output.loss: item 1 (f32[]) differs from item 0 (f32[]), but a `shared` field must be equal in all";
    fails(
        batch::stack([&output(1.0, 0.5), &output(1.0, 0.6)]),
        Invalid,
        message,
    );
    fails(
        batch::concat([&whole, &whole.with_loss(Tensor::scalar(0.6))?]),
        Invalid,
        message,
    );
    assert!(batch::stack([&output(1.0, f32::NAN), &output(2.0, f32::NAN)]).is_ok());
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
enum Stop {
    Never,
    After(u32),
    At(Tensor<i64>),
}

macro_rules! requests {
    ($name:ident $(, $rows:meta)?) => {
        #[derive(Clone, Debug, ExtensionType)]
        $(#[$rows])?
        struct $name {
            #[extype(shape = [batch @ .., 2])]
            tokens: Tensor<i64>,
            #[extype(len = batch)]
            ids: Vec<String>,
            #[extype(len = batch, shape = [_])]
            images: Vec<Option<Tensor<u8>>>,
            #[extype(len = batch)]
            stops: Option<Vec<Stop>>,
        }

        impl $name {
            fn three() -> [Self; 3] {
                let one = |token, id: &str, image, stop| {
                    Self::new([token, 0].into(), vec![id.into()], vec![image], Some(vec![stop])).unwrap()
                };
                [
                    one(1, "a", Some([1, 2, 3].into()), Stop::Never),
                    one(2, "b", None, Stop::After(5)),
                    one(3, "c", Some([9].into()), Stop::At([4].into())),
                ]
            }
        }
    };
}
requests!(Requests, extype(rows = batch));
requests!(Undeclared);

#[test]
fn requests_with_an_id_and_an_option_each() -> Result<()> {
    assert_eq!(round_trip(&Requests::three())?.ids(), &["a", "b", "c"]);
    assert_eq!(round_trip(&Undeclared::three())?.ids(), &["a", "b", "c"]);
    Ok(())
}

#[test]
fn entries_are_row_major_under_several_axes() -> Result<()> {
    let [a, b, c] = Requests::three();
    let grid = batch::stack(&[
        batch::stack([&a, &b])?,
        batch::stack([&c, &a])?,
        batch::stack([&b, &b])?,
    ])?;
    assert_eq!(grid.ids(), &["a", "b", "c", "a", "b", "b"]);
    assert_eq!(batch::gather(&grid, &[1, 0])?.ids(), &["c", "a", "a", "b"]);
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = n)]
struct Ids(#[extype(len = n)] Vec<u8>);

#[test]
fn a_vec_alone_has_rows_and_can_be_tied() -> Result<()> {
    let ids = |ids: &[u8]| Ids::new(ids.into()).unwrap();
    assert_eq!(batch::stack(&[ids(&[1]), ids(&[2])])?, ids(&[1, 2]));
    assert_eq!(batch::gather(&ids(&[1, 2, 3]), &[2, 0])?, ids(&[3, 1]));
    let message = "Ids: expected one entry in an item, where a `len` is the rows and no tensor has them, found 2; `batch::concat` joins batches";
    fails(batch::stack([&ids(&[1, 2]); 2]), Shape, message);
    assert_eq!(
        batch::stack(&[ids(&[1]), ids(&[2, 3])]).unwrap_err().kind(),
        Structure
    );
    fails(
        batch::len(&(Tensor::from([1]), ids(&[1, 2]))),
        Shape,
        "1: expected 1 rows, as in 0, found 2; that is the length of its `Vec` with `len`",
    );

    #[derive(Clone, Debug, ExtensionType)]
    struct Tagged(
        #[extype(dims(n = batch))] Ids,
        #[extype(shape = [batch @ ..])] Tensor<u8>,
    );
    round_trip(&[1, 2, 3].map(|id| Tagged::new(ids(&[id]), Tensor::scalar(id)).unwrap())).map(drop)
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = n)]
struct Graph {
    #[extype(shape = [2, n])]
    points: Tensor<i32>,
    #[extype(shape = [n, n])]
    distances: Option<Tensor<i32>>,
}

#[test]
fn a_plain_name_is_cut_and_joined_but_not_stacked() -> Result<()> {
    let graph = Graph::new([[1, 2], [3, 4]].into(), Some([[0, 5], [6, 0]].into()))?;
    assert_eq!(
        batch::gather(&graph, &[1, 0])?,
        Graph::new([[2, 1], [4, 3]].into(), Some([[0, 6], [5, 0]].into()))?
    );
    let message = "Graph.distances: expected one axis to join along, found the rows on 2";
    fails(batch::concat([&graph, &graph]), Unsupported, message);

    let points = graph.with_distances(None)?;
    assert_eq!(batch::concat(&batch::split(&points, &[1, 1])?)?, points);
    let message = "Graph.points: the declared shape [2, n] has no room to gain or lose a batch axis; make the \
                   rows a group, as in `[batch @ .., seq]`, or use batches of one row with `batch::concat` and \
                   `batch::slice`";
    fails(batch::stack([&points]), Shape, message);
    fails(batch::index(&points, 0), Shape, message);
    fails(points.spec().batched(None), Shape, message);

    let empty = TensorArray::<Graph>::builder(0)
        .element_spec(points.spec())
        .build()?
        .concat()?
        .0;
    assert_eq!(empty.points().dims(), [2, 0]);
    Ok(())
}

#[test]
fn an_item_is_not_a_batch() {
    let message = "Lstm.h: expected a batch axis, found a lone item of the declared shape \
 [layers, batch @ .., hidden]; `batch::stack` makes a batch of items";
    fails(batch::len(&lstm(1)), Shape, message);
    fails(batch::gather(&lstm(1), &[0]), Shape, message);
    fails(lstm(1).spec().unbatched(), Shape, message);
}

#[test]
fn a_nested_type_must_have_the_rows_that_reach_it() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Half(
        #[extype(shape = [n])] Tensor<i32>,
        #[extype(shape = [m])] Tensor<i32>,
    );
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = batch)]
    struct Lacking(#[extype(dims(n = batch))] Half);
    let lacking = Lacking::new(Half::new([1, 2].into(), [3, 4].into())?)?;
    let message = "Lacking.0.1: expected the rows, `n`, in the declared shape, found [m]; \
                   add the name, or mark the field `shared`";
    fails(batch::gather(&lacking, &[1, 0]), Shape, message);

    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = depth)]
    struct Otherwise(#[extype(dims(layers = depth))] Lstm);
    let otherwise = Otherwise::new(batch::stack(&[lstm(1), lstm(2), lstm(3)])?)?;
    let message = "Otherwise.0: expected its rows to be `layers`, which `dims` ties to its owner's, found `rows = batch`";
    assert!(
        batch::gather(&otherwise, &[1, 0, 2])
            .unwrap_err()
            .to_string()
            .starts_with(message)
    );
    assert!(batch::stack([&otherwise]).is_err() && otherwise.spec().batched(None).is_err());
    Ok(())
}

#[test]
fn a_part_that_is_kept_whole_cannot_have_the_rows() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Pair(
        #[extype(shape = [n])] Tensor<i32>,
        #[extype(shape = [n], shared)] Tensor<i32>,
    );
    let error = batch::gather(&Pair::new([1, 2].into(), [3, 4].into())?, &[1, 0])
        .unwrap_err()
        .to_string();
    assert!(error.contains("expected a type with rows"), "{error}");
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Sentence {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    #[extype(len = seq)]
    words: Vec<String>,
}

fn sentence(words: &str) -> Sentence {
    Sentence::new(
        words.bytes().map(i64::from).collect(),
        words.chars().map(String::from).collect(),
    )
    .unwrap()
}

#[test]
fn the_along_functions_cut_a_vec_by_its_name() -> Result<()> {
    assert_eq!(
        batch::slice_along("seq", &sentence("abcd"), 1..3)?,
        sentence("bc")
    );
    assert_eq!(
        batch::gather_along("seq", &sentence("abcd"), &[3, 0, 0])?,
        sentence("daa")
    );
    assert_eq!(
        batch::concat_along("seq", &[sentence("ab"), sentence(""), sentence("c")])?,
        sentence("abc")
    );
    let message = "item 0: Ids.0: expected an index below 1, found 1; the length is `n`";
    fails(
        batch::gather_along("n", &Ids::new(vec![7])?, &[1]),
        Index,
        message,
    );
    assert_eq!(
        batch::slice_along("n", &Ids::new(vec![7])?, ..2)
            .unwrap_err()
            .kind(),
        Index
    );
    Ok(())
}

#[test]
fn a_length_on_axis_0_is_never_left_behind() {
    let error = batch::gather(&sentence("ab"), &[1, 0])
        .unwrap_err()
        .to_string();
    assert!(error.contains("found a lone item"), "{error}");
}

#[test]
fn a_map_cannot_be_the_rows() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Keyed(
        #[extype(shape = [n])] Tensor<i32>,
        #[extype(len = n)] BTreeMap<u8, u8>,
    );
    let keyed = Keyed::new([1, 2].into(), [(0, 0), (1, 1)].into())?;
    let message = "Keyed.1: a map has no order, so it cannot be cut or joined by its length; hold the entries in a `Vec`";
    fails(batch::gather(&keyed, &[1, 0]), Unsupported, message);
    fails(
        batch::gather_along("n", &keyed, &[1, 0]),
        Unsupported,
        message,
    );
    fails(batch::concat_along("n", [&keyed]), Unsupported, message);
    Ok(())
}

#[test]
fn other_leaves_follow_the_declared_rows() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = batch)]
    struct Mixed {
        #[extype(shape = [2, batch @ ..])]
        array: ndarray::ArrayD<i32>,
        #[extype(shared)]
        table: Option<RaggedTensor<i32>>,
    }
    let items = [1, 2, 3].map(|id| Mixed::new(ndarray::arr1(&[id, -id]).into_dyn(), None).unwrap());
    assert_eq!(
        round_trip(&items)?.array(),
        &ndarray::arr2(&[[1, 2, 3], [-1, -2, -3]]).into_dyn()
    );
    let with_table = items[0].with_table(Some(RaggedTensor::from_rows([vec![1], vec![2, 3]])?))?;
    assert_eq!(
        batch::index(&batch::stack([&with_table; 3])?, 2)?,
        with_table
    );
    Ok(())
}

#[test]
fn an_optional_map_cannot_be_the_rows_either() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Keyed(
        #[extype(shape = [n])] Tensor<i32>,
        #[extype(len = n)] Option<BTreeMap<u8, u8>>,
    );
    let keyed = Keyed::new([1, 2].into(), Some([(0, 0), (1, 1)].into()))?;
    assert_eq!(batch::len(&keyed).unwrap_err().kind(), Unsupported);
    Ok(())
}

#[test]
fn a_len_that_only_a_shared_tensor_starts_with_is_not_the_rows() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Scores {
        #[extype(shape = [batch, classes])]
        scores: Tensor<i32>,
        #[extype(shape = [classes], shared)]
        priors: Tensor<i32>,
        #[extype(len = classes)]
        names: Vec<char>,
    }
    let scores = Scores::new([[1, 2], [3, 4]].into(), [5, 6].into(), vec!['a', 'b'])?;
    assert_eq!(
        batch::gather(&scores, &[1, 0])?,
        scores.with_scores([[3, 4], [1, 2]].into())?
    );
    Ok(())
}

#[test]
fn entries_that_are_taken_whole_cannot_have_the_rows_inside() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Distances(#[extype(shape = [n])] Tensor<i32>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Graph(
        #[extype(shape = [n])] Tensor<i32>,
        #[extype(len = n, dims(n))] Vec<Distances>,
    );
    let distances = vec![
        Distances::new([0, 1].into())?,
        Distances::new([2, 0].into())?,
    ];
    let graph = Graph::new([7, 8].into(), distances)?;
    assert_eq!(batch::gather(&graph, &[1, 0]).unwrap_err().kind(), Shape);
    Ok(())
}

#[test]
fn a_shape_field_counts_rows_as_a_tensor_does() -> Result<()> {
    assert_eq!(batch::len(&extype::shape![3, 4])?, 3);
    assert_eq!(
        batch::len(&(Tensor::from([1, 2]), extype::shape![3, 4]))
            .unwrap_err()
            .kind(),
        Shape
    );
    Ok(())
}
