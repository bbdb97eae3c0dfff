//! The rule that says which dim is the rows of a type without `rows`, and the calls that obey it.

use extype::ErrorKind::{Shape, Structure};
use extype::{
    CustomBatch, ExtensionType, Field, Pad, Padder, Result, RingBuffer, Stacker, Tensor,
    TensorArray, TypeSpec, batch, control, spec_of,
};

use crate::fails;

#[derive(Clone, Debug, ExtensionType)]
struct Step {
    #[extype(shape = [batch])]
    reward: Tensor<i32>,
    #[extype(shape = [layers, batch])]
    h: Option<Tensor<i32>>,
}

fn step() -> Step {
    Step::new([0, 1].into(), Some([[0, 1], [10, 11]].into())).unwrap()
}

/// The error of every call on rows.
fn refusals<T: Field>(value: &T) -> Vec<String> {
    fn error<R>(outcome: Result<R>) -> String {
        outcome.map(drop).unwrap_err().to_string()
    }
    let array = || TensorArray::<T>::builder(2).build().unwrap();
    let (_, padding) = batch::pad_stack(&[Tensor::from([0]), Tensor::from([0])]).unwrap();
    vec![
        error(batch::len(value)),
        error(batch::index(value, 0)),
        error(batch::slice(value, 1..)),
        error(batch::split(value, &[1, 1])),
        error(batch::gather(value, &[1, 0])),
        error(batch::unstack(value).next().unwrap()),
        error(batch::stack([value])),
        error(Stacker::new().stack([value])),
        error(batch::concat([value])),
        error(batch::choose(&[true, false], value, value)),
        error(batch::scatter(value, &[0, 1], value)),
        error(batch::shape(value)),
        error(batch::pad_stack([value])),
        error(Padder::new().concat([value])),
        error(batch::unpad(value, &padding)),
        error(RingBuffer::new(2).unwrap().push(value)),
        error(RingBuffer::new(2).unwrap().extend(value)),
        error(array().unstack(value)),
        error(array().split(value, &[1, 1])),
        error(control::map_fn(value, |_| Ok(Tensor::scalar(0)))),
        error(control::map_fn(&Tensor::from([0]), |_| Ok(value.clone()))),
        error(spec_of(value).batched(None)),
        error(spec_of(value).unbatched()),
    ]
}

#[track_caller]
fn all_refuse<T: Field>(value: &T, reason: &str) {
    for (call, error) in refusals(value).iter().enumerate() {
        assert!(error.contains(reason), "call {call}: {error}");
    }
}

#[test]
fn every_call_refuses_a_type_without_rows_and_names_the_attribute() -> Result<()> {
    let message = "Step: expected a type with rows, found `Step`, whose attributes ([batch], [layers, batch]) do not \
                   say where they are; if `batch` counts them, declare `#[extype(rows = batch)]` on it, and mark \
                   each field that has no rows `shared`";
    all_refuse(&step(), message);
    // It is decided for the type, whatever is absent.
    all_refuse(&step().with_h(None)?, message);
    fails(step().spec().erase().unbatched(), Shape, message);
    Ok(())
}

#[test]
fn a_type_without_rows_is_still_cut_by_name() -> Result<()> {
    let swapped = Step::new([1, 0].into(), Some([[1, 0], [11, 10]].into()))?;
    assert_eq!(batch::gather_along("batch", &step(), &[1, 0])?, swapped);
    let halves = [
        batch::slice_along("batch", &step(), 1..)?,
        batch::slice_along("batch", &step(), ..1)?,
    ];
    assert_eq!(batch::concat_along("batch", &halves)?, swapped);
    Ok(())
}

#[test]
fn the_patterns_say_whether_there_are_rows() {
    macro_rules! has_rows {
        ($($pattern:tt $rank:literal),*) => {{
            #[derive(Clone, ExtensionType)]
            struct Case($(#[extype(shape = $pattern)] Tensor<u8>),*);
            batch::len(&Case::new($(Tensor::zeros([2; $rank]).unwrap()),*).unwrap()).is_ok()
        }};
    }
    assert!(has_rows!([batch, seq] 2, [batch] 1));
    assert!(has_rows!([envs @ .., d] 2, [envs @ ..] 1));
    assert!(has_rows!([.., 2] 2, [.., d] 3));
    assert!(has_rows!([n, 2] 2, [n @ 1..] 1));
    assert!(has_rows!([_, 2] 2, [1..=8] 1));

    assert!(!has_rows!([layers, b, seq] 3));
    assert!(!has_rows!([time, batch @ ..] 2));
    assert!(!has_rows!([features] 1, [batch, features] 2));
    assert!(!has_rows!([n, n] 2));
    assert!(!has_rows!([2, 2, 2] 3));
    assert!(!has_rows!([batch, batch] 2));
    assert!(!has_rows!([batch] 1, [1 * batch] 1));
    assert!(!has_rows!([.., batch] 2));
    assert!(!has_rows!([_, seq] 2));
    assert!(!has_rows!([a @ ..] 1, [b @ ..] 1));
    assert!(!has_rows!([n] 1, [_] 1));
}

#[test]
fn a_lone_item_is_no_batch() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Words(#[extype(shape = [batch @ .., seq])] Tensor<i64>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Point(#[extype(shape = [.., 3])] Tensor<i64>);

    let (words, point) = (Words::new([1, 2, 3].into())?, Point::new([1, 2, 3].into())?);
    let message = "Words.0: expected a batch axis, found a lone item of the declared shape [batch @ .., seq]; \
                   `batch::stack` makes a batch of items";
    fails(batch::len(&words), Shape, message);
    fails(RingBuffer::new(8)?.extend(&words), Shape, message);
    assert!(batch::concat([&point, &point]).is_err());
    assert_eq!(batch::shape(&batch::stack([&point, &point])?)?, [2]);
    Ok(())
}

#[test]
fn a_custom_batch_type_decides_for_all_that_it_holds() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(custom_batch)]
    struct Own(Step);

    impl CustomBatch for Own {
        fn stack(items: &[&Self]) -> Result<Self> {
            Self::new(batch::concat_along(
                "batch",
                items.iter().map(|item| item._0()),
            )?)
        }
        fn len(batch: &Self) -> Result<usize> {
            Ok(batch._0().reward().len())
        }
        fn index(batch: &Self, index: usize) -> Result<Self> {
            Self::new(batch::slice_along("batch", batch._0(), index..=index)?)
        }
    }

    let gathered = batch::gather(&Own::new(step())?, &[1, 0])?;
    assert_eq!(
        gathered._0(),
        &batch::gather_along("batch", &step(), &[1, 0])?
    );
    Ok(())
}

#[test]
fn rows_that_are_kept_apart_are_not_cut_together() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Texts(#[extype(shape = [batch, _])] Tensor<i32>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Search(
        #[extype(dims(batch = _))] Texts,
        #[extype(dims(batch = _))] Texts,
    );
    #[derive(Clone, Debug, ExtensionType)]
    struct Settled(
        #[extype(dims(batch = _))] Texts,
        #[extype(dims(batch = _), shared)] Texts,
    );

    let texts = Texts::new([[1], [2]].into())?;
    all_refuse(
        &Search::new(texts.clone(), texts.clone())?,
        "write `dims(batch)` on each such field",
    );
    let first = batch::slice(&Settled::new(texts.clone(), texts.clone())?, ..1)?;
    assert_eq!((batch::len(first._0())?, first._1()), (1, &texts));
    Ok(())
}

#[test]
fn a_vec_of_statics_says_whether_it_has_an_entry_for_each_row() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Asked(#[extype(shape = [batch, seq])] Tensor<i64>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Silent(#[extype(shape = [batch, seq])] Tensor<i64>, Vec<String>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Each(
        #[extype(shape = [batch, seq])] Tensor<i64>,
        #[extype(len = batch)] Vec<String>,
    );

    let requests = [Asked::new([[1, 2]].into())?, Asked::new([[3]].into())?];
    let (joined, padding) = Padder::new().pad("seq", Pad::right()).concat(&requests)?;
    let texts = vec!["first".to_string(), "second".to_string()];
    let silent = Silent::new(joined._0().clone(), texts.clone())?;
    let message = "Silent.1: a `Vec` without tensors must say whether its entries belong to the rows; if it has one \
                   for each row, declare `len = batch` on it; if it is the same for all, mark its field `shared`; \
                   if each row has a list of its own, make it a tensor";
    fails(
        batch::unpad_along("seq", &silent, &padding),
        Structure,
        message,
    );
    fails(
        batch::gather_along("batch", &silent, &[1, 0]),
        Structure,
        message,
    );
    assert_eq!(batch::slice_along("seq", &silent, ..1)?._1(), &texts);
    all_refuse(
        &(Tensor::from([1, 2]), texts.clone()),
        "make it a field with `len = batch`",
    );

    let replies = batch::unpad_along("seq", &Each::new(joined._0().clone(), texts)?, &padding)?;
    assert_eq!(replies[1], Each::new([[3]].into(), vec!["second".into()])?);
    Ok(())
}

#[test]
fn which_lists_of_statics_stay_whole() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    enum Answer {
        Text(String),
        Scores(Tensor<i32>),
    }
    macro_rules! is_cut {
        ($(#[$attribute:meta])? $ty:ty = $value:expr) => {{
            #[derive(Clone, ExtensionType)]
            struct Case(#[extype(shape = [batch, classes])] Tensor<u8>, $(#[$attribute])? $ty);
            batch::slice(&Case::new(Tensor::zeros([2, 2])?, $value)?, ..1).is_ok()
        }};
    }
    assert!(is_cut!(#[extype(shared)] Vec<u8> = vec![1, 2]));
    assert!(is_cut!(#[extype(len = classes)] Vec<u8> = vec![1, 2]));
    assert!(is_cut!(#[extype(len = 2)] Vec<u8> = vec![1, 2]));
    assert!(is_cut!([u8; 2] = [1, 2]));
    assert!(is_cut!(std::collections::BTreeMap<u8, u8> = [(1, 2)].into()));
    assert!(is_cut!(Vec<Option<Tensor<u8>>> = vec![None, None]));
    assert!(is_cut!(Vec<Answer> = vec![Answer::Scores([1, 2].into())]));

    assert!(!is_cut!(Vec<u8> = vec![]));
    assert!(!is_cut!(#[extype(len = others)] Vec<u8> = vec![1, 2]));
    assert!(!is_cut!(#[extype(len = 1..=8)] Vec<u8> = vec![1, 2]));
    assert!(!is_cut!(std::collections::BTreeMap<u8, Vec<u8>> = [(1, vec![1, 2])].into()));
    assert!(!is_cut!(Vec<Answer> = vec![Answer::Text("a".into()), Answer::Text("b".into())]));
    Ok(())
}
