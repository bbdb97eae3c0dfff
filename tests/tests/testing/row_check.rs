use extype::testing::{RowCheck, Sampler};
use extype::{Error, ErrorKind, ExtensionType, Pad, Padder, Result, Tensor, batch};

#[derive(Clone, Debug, ExtensionType)]
struct Signal(#[extype(shape = [batch @ .., seq], pad = 1)] Tensor<f32>);

#[derive(Clone, Debug, ExtensionType)]
struct Scores {
    #[extype(shape = [batch @ .., 2])]
    scores: Tensor<f32>,
}

fn padded() -> RowCheck {
    RowCheck::new().padder(Padder::new().pad("seq", Pad::right()))
}

fn signals() -> [Signal; 2] {
    [vec![2.0, 3.0], vec![4.0]].map(|samples| Signal::new(samples.into()).unwrap())
}

fn first_and_sum(signal: &Signal) -> Result<Scores> {
    let rows = signal.0.as_slice().chunks(signal.0.dims()[1]);
    Scores::new(Tensor::from_rows(
        rows.map(|row| [row[0], row.iter().sum()]),
    ))
}

#[test]
fn the_error_has_the_item_the_place_the_cause_and_both_answers() {
    let error = padded().run(&signals(), first_and_sum).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Validation);
    assert_eq!(
        error.to_string(),
        "item 1: Scores.scores depends on the padding: element [1] is 4.0 alone, and 5.0 with `seq` padded from 1 to 2"
    );
    assert!(
        padded()
            .tolerance(0.0, 4.0)
            .run(&signals(), first_and_sum)
            .is_ok()
    );
}

#[test]
fn items_of_one_length_get_padding_too() {
    let same = [signals()[0].clone(), signals()[0].clone()];
    assert!(
        padded()
            .run(&same, first_and_sum)
            .unwrap_err()
            .to_string()
            .ends_with("padded from 2 to 5")
    );
    // The model may rely on a fixed length.
    let fixed = RowCheck::new().padder(Padder::new().pad("seq", Pad::right().length(2)));
    assert!(
        fixed
            .run(&signals(), |signal| first_and_sum(signal)
                .inspect(|_| assert_eq!(signal.0.dims()[1], 2)))
            .is_ok()
    );
}

#[test]
fn an_output_is_cut_back_by_name_on_either_side() -> Result<()> {
    for side in [Pad::left(), Pad::right().multiple_of(4)] {
        RowCheck::new()
            .padder(Padder::new().pad("seq", side))
            .run(&signals(), |signal| Ok(signal.clone()))?;
    }
    let unnamed = padded()
        .run(&signals(), |signal| Ok(signal.0.clone()))
        .unwrap_err();
    assert!(
        unnamed
            .to_string()
            .ends_with("give it that dim's name in a `shape`"),
        "{unnamed}"
    );
    Ok(())
}

#[test]
fn items_may_be_batches_and_rows_may_be_on_any_axis() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = batch)]
    struct Steps {
        #[extype(shape = [seq, batch])]
        values: Tensor<f32>,
        #[extype(len = batch)]
        names: Vec<String>,
    }
    let padder = Padder::new().pad("seq", Pad::right());
    let mut items: Vec<Steps> = Sampler::new(1).items(3, &padder)?;
    items.push(batch::concat([&items[0], &items[0]])?);
    padded().run(&items, |steps| Ok(steps.clone()))?;
    let sorted = |steps: &Steps| {
        let mut names = steps.names.clone();
        names.sort();
        steps.with_names(names)
    };
    assert!(
        padded()
            .run(&items, sorted)
            .unwrap_err()
            .to_string()
            .contains("Steps.names[0] depends on the other rows")
    );
    Ok(())
}

#[test]
fn a_check_that_could_not_fail_is_refused() {
    let message = |outcome: Result<()>| outcome.unwrap_err().to_string();
    let copy = |signal: &Signal| Ok(signal.clone());
    assert_eq!(
        message(padded().run(&signals()[..1], copy)),
        "expected at least 2 items to compare, found 1"
    );
    assert!(
        message(padded().tolerance(f64::NAN, 0.0).run(&signals(), copy))
            .starts_with("expected tolerances")
    );
    assert!(
        message(padded().run(&signals(), |signal| Signal::new(signal.0.map(|_| f32::NAN))))
            .contains("Signal.0 holds a NaN")
    );
    assert!(message(RowCheck::new().run(&signals(), copy)).contains(".pad(\"seq\", Pad::right())"));
    assert_eq!(
        message(padded().run(&signals(), |signal| batch::slice(signal, ..1))),
        "in a batch of all 2 items: expected an output of 2 rows, as its input has, found 1"
    );
    assert_eq!(
        message(padded().run(&signals(), |_| Err::<Signal, _>(Error::other("down")))),
        "item 0 alone: down"
    );
}
