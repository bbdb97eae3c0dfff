//! `Padder::pad`, `fill`, `concat` and `group_key`.

use extype::ErrorKind::{DType, Invalid, Shape};
use extype::{ExtensionType, Pad, Padder, RaggedTensor, Result, Tensor, batch};

use crate::fails;

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Example {
    #[extype(shape = [batch @ .., prompt_len], rename = "input_ids")]
    prompt: Tensor<i64>,
    #[extype(shape = [batch @ .., answer_len], pad = -100)]
    labels: Tensor<i64>,
    #[extype(len = batch)]
    ids: Vec<String>,
}

fn example(prompt: &[i64], labels: &[i64]) -> Example {
    Example::new(prompt.into(), labels.into(), vec![format!("{prompt:?}")]).unwrap()
}

fn examples() -> [Example; 2] {
    [example(&[1, 2, 3], &[4]), example(&[5], &[6, 7])]
}

fn padder() -> Padder {
    Padder::new()
        .pad("prompt_len", Pad::left().multiple_of(4))
        .pad("answer_len", Pad::right())
}

#[test]
fn a_prompt_is_padded_on_the_left_and_its_answer_on_the_right() -> Result<()> {
    let pad_id: usize = 9;
    for path in ["prompt", "input_ids"] {
        let (both, padding) = padder().fill(path, pad_id).stack(&examples())?;
        assert_eq!(both.prompt(), &Tensor::from([[9, 1, 2, 3], [9, 9, 9, 5]]));
        assert_eq!(both.labels(), &Tensor::from([[4, -100], [6, 7]]));
        assert_eq!(padding.mask("prompt")?, both.prompt().map(|&id| id != 9));
        assert_eq!(padding.mask_along("prompt_len")?, padding.mask("prompt")?);
        assert_eq!(
            padding.mask_along("answer_len")?,
            both.labels().map(|&label| label != -100)
        );
        assert_eq!(batch::unpad(&both, &padding)?, examples());
        assert_eq!(
            batch::unpad_along("prompt_len", &both, &padding)?[1].prompt(),
            &Tensor::from([5])
        );
    }
    Ok(())
}

#[test]
fn the_longest_path_gives_the_fill() -> Result<()> {
    let items = examples().map(|example| vec![example]);
    let (both, _) = padder().fill("[0].labels", -1).fill("*", 8).stack(&items)?;
    assert_eq!(
        (
            both[0].prompt().as_slice()[0],
            both[0].labels().as_slice()[1]
        ),
        (8, -1)
    );
    Ok(())
}

#[test]
fn other_axes_must_agree_and_the_advice_works() {
    let message = "Example.labels: item 1 has shape [2], but item 0 has [1]; \
                   to pad axis 0, add `.pad(\"answer_len\", Pad::right())`";
    fails(
        Padder::new()
            .pad("prompt_len", Pad::left())
            .stack(&examples()),
        Shape,
        message,
    );
}

#[test]
fn an_option_that_cannot_apply_is_an_error() -> Result<()> {
    let error = |padder: Padder| padder.stack(&examples()).unwrap_err();
    assert_eq!(
        error(padder().pad("answer_len", Pad::left())).to_string(),
        "expected one `pad` for `answer_len`, found two"
    );
    assert_eq!(error(padder().pad("seq", Pad::left())).kind(), Invalid);
    assert_eq!(
        error(Padder::new().pad("prompt_len", Pad::left().multiple_of(0))).kind(),
        Invalid
    );
    assert_eq!(
        error(Padder::new().pad("prompt_len", Pad::left().length(2))).kind(),
        Shape
    );
    assert_eq!(error(padder().fill("prompt", 0.5)).kind(), DType);
    let message =
        "expected the path of a tensor that is padded, to fill (prompt, labels), found `promt`";
    assert_eq!(error(padder().fill("promt", 0)).to_string(), message);
    let joined = batch::stack(&examples()[..1])?;
    assert_eq!(
        padder()
            .pad("batch", Pad::right())
            .concat([&joined])
            .unwrap_err()
            .kind(),
        Invalid
    );

    #[derive(Clone, Debug, ExtensionType)]
    struct Odd {
        #[extype(shape = [batch @ .., lines, _])]
        ragged: Option<RaggedTensor<i32>>,
        #[extype(shape = [width], shared)]
        kept: Tensor<i32>,
        #[extype(len = count, shared)]
        list: Vec<u8>,
    }
    let odd = Odd::new(
        Some(RaggedTensor::from_rows([vec![1]])?),
        [1].into(),
        vec![1],
    )?;
    let refusal = |name: &str| {
        Padder::new()
            .pad(name, Pad::right().length(4))
            .stack([&odd])
    };
    fails(
        refusal("lines"),
        Invalid,
        "Odd.ragged: `lines` cannot be padded, as a ragged tensor has it",
    );
    let odd = odd.with_ragged(None)?;
    let refusal = |name: &str| {
        Padder::new()
            .pad(name, Pad::right().length(4))
            .stack([&odd])
    };
    fails(
        refusal("width"),
        Invalid,
        "Odd.kept: `width` cannot be padded, as a tensor that is kept whole has it",
    );
    fails(
        refusal("count"),
        Invalid,
        "Odd.list: `count` cannot be padded, as the length of a `Vec` or a map has it; only a tensor can be padded",
    );
    // A tensor that is merely absent is no mistake.
    refusal("lines").map(drop)
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Cache {
    #[extype(shape = [2, batch @ .., seq])]
    keys: Tensor<i32>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
}

#[test]
fn two_padded_caches_of_different_lengths_are_joined() -> Result<()> {
    let short = Cache::new([[[1]], [[2]]].into(), [[true]].into())?;
    let long = Cache::new(
        [[[0, 3], [4, 5]], [[0, 6], [7, 8]]].into(),
        [[false, true], [true, true]].into(),
    )?;
    for padder in [
        Padder::new().pad("seq", Pad::left()),
        Padder::new().pad_all(Pad::left()),
    ] {
        let (joined, padding) = padder.concat([&short, &long])?;
        assert_eq!(
            joined.keys(),
            &Tensor::from([[[0, 1], [0, 3], [4, 5]], [[0, 2], [0, 6], [7, 8]]])
        );
        assert_eq!(
            joined.mask(),
            &Tensor::from([[false, true], [false, true], [true, true]])
        );
        assert_eq!(padding.lengths_along("seq")?, [1, 2]);
        let own = Tensor::from([[false, true], [true, true], [true, true]]);
        assert_eq!(
            (&padding.mask_along("seq")?, &padding.mask("mask")?),
            (&own, &own)
        );
        assert_eq!(padding.mask("keys")?, batch::stack([&own; 2])?);
        assert_eq!(
            batch::unpad(&joined, &padding)?,
            [short.clone(), long.clone()]
        );
        assert_eq!(
            batch::unpad_along("seq", &joined, &padding)?,
            [short.clone(), long.clone()]
        );
    }
    let (joined, _) = Padder::new()
        .pad_all(Pad::right().multiple_of(4))
        .concat([&short, &long])?;
    assert_eq!(joined.keys().dims(), [2, 3, 4]);

    let items = [batch::index(&short, 0)?, batch::index(&long, 1)?];
    let (stacked, padding) = Padder::new().pad("seq", Pad::right()).stack(&items)?;
    assert_eq!(
        stacked.keys(),
        &Tensor::from([[[1, 0], [4, 5]], [[2, 0], [7, 8]]])
    );
    assert_eq!(padding.mask("keys")?, stacked.keys().map(|&key| key != 0));
    assert_eq!(batch::unpad(&stacked, &padding)?, items);
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Job {
    #[extype(shape = [batch @ .., seq, width])]
    features: Tensor<f32>,
    extra: Option<Tensor<u8>>,
    #[extype(shared)]
    scale: Tensor<f32>,
    #[extype(len = batch)]
    ids: Vec<usize>,
    model: String,
}

#[test]
fn keys_are_equal_just_when_values_can_share_a_batch() -> Result<()> {
    let jobs = |rows: Option<usize>| -> Result<Vec<Job>> {
        let with_rows =
            |dims: &[usize]| Vec::from_iter(rows.into_iter().chain(dims.iter().copied()));
        let features = |seq, width| Tensor::zeros(with_rows(&[seq, width]));
        let base = Job::new(
            features(1, 2)?,
            None,
            Tensor::scalar(1.0),
            vec![0; rows.unwrap_or(1)],
            "a".into(),
        )?;
        Ok(vec![
            base.with_features(features(5, 2)?)?,
            base.with_features(features(1, 3)?)?,
            base.with_extra(Some(Tensor::zeros(with_rows(&[1]))?))?,
            base.with_extra(Some(Tensor::zeros(with_rows(&[2]))?))?,
            base.with_scale(Tensor::scalar(2.0))?,
            base.with_ids(vec![7; base.ids().len()])?,
            base.with_model("b".into())?,
            base,
        ])
    };
    let items = jobs(None)?;
    let batches = [jobs(Some(1))?, jobs(Some(3))?].concat();
    for padder in [Padder::new(), Padder::new().pad("seq", Pad::right())] {
        for (a, b) in items.iter().flat_map(|a| items.iter().map(move |b| (a, b))) {
            assert_eq!(
                padder.group_key(a) == padder.group_key(b),
                padder.stack([a, b]).is_ok(),
                "{a:?} {b:?}"
            );
        }
        for (a, b) in batches
            .iter()
            .flat_map(|a| batches.iter().map(move |b| (a, b)))
        {
            assert_eq!(
                padder.group_key(a) == padder.group_key(b),
                padder.concat([a, b]).is_ok(),
                "{a:?} {b:?}"
            );
        }
    }
    let padder = Padder::new().pad("seq", Pad::right());
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(batches.iter().map(|job| padder.group_key(job)))
            .len(),
        6
    );
    Ok(())
}

#[test]
fn the_advice_for_batches_and_for_a_fill_out_of_range_works() -> Result<()> {
    let batches = [
        padder().stack(&examples())?.0,
        padder().stack(&examples()[..1])?.0,
    ];
    let error = padder().stack(&batches).unwrap_err().to_string();
    assert!(
        error.ends_with("join them with the padder's `concat`"),
        "{error}"
    );
    assert_eq!(batch::len(&padder().concat(&batches)?.0)?, 3);

    #[derive(Clone, Debug, ExtensionType)]
    struct Positive(#[extype(shape = [batch @ .., n], values = 1..)] Tensor<u8>);
    let items = [Positive::new([1].into())?, Positive::new([1, 1].into())?];
    let error = batch::pad_stack(&items).unwrap_err().to_string();
    assert!(
        error.ends_with("declare it as the field's `pad`"),
        "{error}"
    );
    Ok(())
}
