//! A small encoder on ndarray with one bug at a time. The examples `gpt2` and `embed` plant more in real models.

use extype::testing::{RowCheck, Sampler};
use extype::{ExtensionType, Pad, Padder, Result, Tensor};
use ndarray::{Array2, Array3, Axis, Ix2, Ix3, s};

#[derive(Clone, Debug, ExtensionType)]
struct Words {
    #[extype(shape = [batch @ .., seq, 4])]
    vectors: Tensor<f32>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Encoded {
    #[extype(shape = [batch, seq, 4])]
    states: Array3<f32>,
    #[extype(shape = [batch, 4])]
    pooled: Array2<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    None,
    MaskDropped,
    PositionsFromPadding,
    PoolingCountsPadding,
    FirstTokenIsPadding,
    NormOverBatch,
    MaskOfFirstRow,
    CacheSharedByRows,
    RowsComeBackReversed,
    PositionsByRow,
    DividedByRows,
    StateKeptBetweenCalls,
    DropoutLeftOn,
}

fn encode(words: &Words, bug: Bug, calls: &mut u64) -> Result<Encoded> {
    *calls += 1;
    let mut states = words.vectors.view_as::<Ix3>()?.to_owned();
    let mask = words.mask.view_as::<Ix2>()?.mapv(f32::from);
    let (rows, seq, _) = states.dim();
    for ((row, at, feature), x) in states.indexed_iter_mut() {
        *x += 0.05
            * feature as f32
            * match bug {
                Bug::PositionsFromPadding => at as f32,
                Bug::PositionsByRow => row as f32,
                Bug::StateKeptBetweenCalls => *calls as f32,
                _ => mask.slice(s![row, ..at]).sum(),
            };
    }
    if bug == Bug::DropoutLeftOn {
        let mut rng = fastrand::Rng::with_seed(*calls);
        states.mapv_inplace(|x| x * f32::from(rng.bool()));
    }
    let mean = states
        .mean_axis(Axis(if bug == Bug::NormOverBatch { 0 } else { 2 }))
        .unwrap();
    states -= &mean.insert_axis(Axis(if bug == Bug::NormOverBatch { 0 } else { 2 }));

    let (keys, mut pooled) = (states.clone(), Array2::zeros((rows, 4)));
    for row in 0..rows {
        let cache = keys.index_axis(
            Axis(0),
            if bug == Bug::CacheSharedByRows {
                rows - 1
            } else {
                row
            },
        );
        let mut weights = keys.index_axis(Axis(0), row).dot(&cache.t()).exp();
        if bug != Bug::MaskDropped {
            weights *= &mask.row(if bug == Bug::MaskOfFirstRow { 0 } else { row });
        }
        let mixed = weights.dot(&cache) / weights.sum_axis(Axis(1)).insert_axis(Axis(1));
        let sum = mask.row(row).dot(&mixed);
        pooled.row_mut(row).assign(&match bug {
            Bug::PoolingCountsPadding => sum / seq as f32,
            Bug::FirstTokenIsPadding => mixed.row(0).to_owned(),
            Bug::DividedByRows => sum / mask.row(row).sum() / rows as f32,
            _ => sum / mask.row(row).sum(),
        });
        states.index_axis_mut(Axis(0), row).assign(&mixed);
    }
    if bug == Bug::RowsComeBackReversed {
        pooled.invert_axis(Axis(0));
    }
    Encoded::new(states, pooled)
}

#[test]
fn each_bug_is_found_with_its_cause() -> Result<()> {
    let padder = Padder::new().pad("seq", Pad::left());
    for seed in 0..5 {
        let items: Vec<Words> = Sampler::new(seed).set("mask", true).items(4, &padder)?;
        let check = |bug| {
            let mut calls = 0;
            RowCheck::new()
                .padder(padder.clone())
                .run(&items, |words| encode(words, bug, &mut calls))
        };
        check(Bug::None)?;
        for (bug, verdict) in [
            (Bug::MaskDropped, "states depends on the padding"),
            (Bug::PositionsFromPadding, "states depends on the padding"),
            (Bug::PoolingCountsPadding, "pooled depends on the padding"),
            (Bug::FirstTokenIsPadding, "pooled depends on the padding"),
            (Bug::NormOverBatch, "states depends on the other rows"),
            (Bug::MaskOfFirstRow, "states depends on the other rows"),
            (Bug::CacheSharedByRows, "states depends on the other rows"),
            (
                Bug::RowsComeBackReversed,
                "pooled depends on the other rows",
            ),
            (
                Bug::PositionsByRow,
                "states depends on the order of the rows",
            ),
            (Bug::DividedByRows, "pooled depends on the number of rows"),
            (
                Bug::StateKeptBetweenCalls,
                "states depends on earlier calls or on chance",
            ),
            (
                Bug::DropoutLeftOn,
                "states depends on earlier calls or on chance",
            ),
        ] {
            let message = check(bug).map_or_else(|error| error.to_string(), |()| "nothing".into());
            assert!(message.contains(verdict), "{bug:?}: {message}");
        }
    }
    Ok(())
}
