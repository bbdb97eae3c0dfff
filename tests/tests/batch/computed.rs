//! Axes that are computed from a dim which a call cuts, joins or pads.

use extype::ErrorKind::{Invalid, Shape, Unsupported};
use extype::{
    ExtensionType, GrowingBuffer, Pad, Padder, RaggedTensor, Result, SparseTensor, Tensor, batch,
};

use crate::fails;

#[derive(Clone, Debug, ExtensionType)]
struct Sound(#[extype(shape = [batch @ .., samples])] Tensor<i32>);

#[derive(Clone, Debug, ExtensionType)]
struct Episode {
    #[extype(shape = [batch @ .., time + 1])]
    states: Tensor<i32>,
    #[extype(shape = [batch @ .., time])]
    rewards: Tensor<i32>,
    #[extype(dims(batch, samples = 2 * time))]
    sound: Sound,
}

fn episodes() -> Result<[Episode; 2]> {
    Ok([
        Episode::new(
            [1, 2, 3].into(),
            [7, 8].into(),
            Sound::new([1, 1, 2, 2].into())?,
        )?,
        Episode::new([4, 5].into(), [9].into(), Sound::new([3, 3].into())?)?,
    ])
}

#[test]
fn padding_follows_a_sum_and_a_multiple() -> Result<()> {
    let episodes = episodes()?;
    for padder in [
        Padder::new().pad("time", Pad::left().length(3)),
        Padder::new().pad_all(Pad::left().length(3)),
    ] {
        let (both, padding) = padder.stack(&episodes)?;
        assert_eq!(both.states(), &Tensor::from([[0, 1, 2, 3], [0, 0, 4, 5]]));
        assert_eq!(
            both.sound()._0(),
            &Tensor::from([[0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 3, 3]])
        );
        assert_eq!(padding.lengths_along("time")?, [2, 1]);
        assert_eq!(batch::unpad(&both, &padding)?, episodes);
        assert_eq!(batch::unpad_along("time", &both, &padding)?, episodes);
    }
    Ok(())
}

#[test]
fn no_other_call_leaves_a_computed_axis_behind() -> Result<()> {
    let [episode, _] = episodes()?;
    let message = "Episode.states: axis 0 is computed from `time`, so nothing says which of its positions belong to \
                   each `time`; give `time` an axis of its own there, or change the fields yourself with \
                   `into_fields`";
    fails(
        batch::gather_along("time", &episode, &[1, 0]),
        Unsupported,
        message,
    );
    fails(
        batch::slice_along("time", &episode, ..),
        Unsupported,
        message,
    );
    fails(
        batch::concat_along("time", [&episode]),
        Unsupported,
        message,
    );
    fails(GrowingBuffer::along("time", &episode), Unsupported, message);
    Ok(())
}

#[test]
fn a_sum_of_two_names_is_not_padded() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Prompt(
        #[extype(shape = [batch @ .., past])] Tensor<u8>,
        #[extype(shape = [batch @ .., seq])] Tensor<u8>,
        #[extype(shape = [batch @ .., past + seq])] Tensor<u8>,
    );

    // The largest sum is the sum of the largest, so the type's own checks would pass.
    let items = [
        Prompt::new([1].into(), [2].into(), [1, 2].into())?,
        Prompt::new([1, 1].into(), [2].into(), [1, 1, 2].into())?,
    ];
    assert_eq!(
        Padder::new()
            .pad("past", Pad::right())
            .stack(&items)
            .unwrap_err()
            .kind(),
        Unsupported
    );
    assert!(
        batch::pad_stack(&items)
            .unwrap_err()
            .to_string()
            .contains("axis 0 is computed from other dims")
    );
    Ok(())
}

#[test]
fn a_nested_name_does_not_move_without_what_it_is_tied_to() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Labelled(
        #[extype(shape = [time])] Tensor<i32>,
        #[extype(dims(samples = time))] Sound,
    );

    let labelled = Labelled::new([1, 2].into(), Sound::new([10, 20].into())?)?;
    let message =
        "`samples` is tied to `time`, which other tensors have too; give that name instead";
    fails(
        batch::gather_along("samples", &labelled, &[1, 0]),
        Invalid,
        message,
    );
    assert_eq!(
        batch::gather_along("time", &labelled, &[1, 0])?
            ._1()
            ._0()
            .as_slice(),
        [20, 10]
    );
    Ok(())
}

#[test]
fn a_fill_that_leads_to_nothing_padded_is_an_error() -> Result<()> {
    let ragged: [RaggedTensor<i64>; 2] = [vec![1, 2].into(), vec![3].into()];
    let message = "expected the path of a tensor that is padded, to fill (there is none), found ``";
    fails(
        Padder::new()
            .pad_all(Pad::right())
            .fill("", -1)
            .stack(&ragged),
        Invalid,
        message,
    );
    let [episode, _] = episodes()?;
    fails(
        Padder::new().fill("", -1).stack([&episode]),
        Invalid,
        message,
    );
    // The tensor may be absent.
    Padder::new()
        .pad_all(Pad::right())
        .fill("1", -1)
        .stack([&(episode, None::<Tensor<i32>>)])?;
    Ok(())
}

#[test]
fn a_named_axis_of_a_sparse_tensor_is_widened_only_by_padding() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Counts(#[extype(shape = [batch @ .., words])] SparseTensor<i32>);

    let counts = |row: &[i32]| Counts::new(SparseTensor::from_dense(&Tensor::from(row))?);
    let items = [counts(&[1, 0])?, counts(&[0, 0, 3])?];
    let message = "Counts.0: item 1 has 3 for `words`, but item 0 has 2; \
                   a `Padder` with `.pad(\"words\", Pad::right())` widens it";
    fails(batch::stack(&items), Shape, message);
    fails(
        batch::concat(&[batch::stack(&items[..1])?, batch::stack(&items[1..])?]),
        Shape,
        message,
    );
    let (both, _) = Padder::new().pad("words", Pad::right()).stack(&items)?;
    assert_eq!(both._0().to_dense()?, Tensor::from([[1, 0, 0], [0, 0, 3]]));
    Ok(())
}
