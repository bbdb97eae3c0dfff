//! Names that get their size late: by solving, or through a tie.

use extype::testing::Sampler;
use extype::{ExtensionType, Result, Tensor, tree};

fn line(length: usize) -> Tensor<f32> {
    Tensor::zeros([length]).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct Layer {
    #[extype(shape = [past])]
    cache: Option<Tensor<f32>>,
    #[extype(shape = [past + new])]
    mask: Tensor<f32>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Step {
    #[extype(dims(past, new))]
    layers: Vec<Layer>,
    #[extype(shape = [past])]
    seen: Tensor<f32>,
    #[extype(shape = [2 * new])]
    pairs: Option<Tensor<f32>>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Steps {
    #[extype(dims(new))]
    steps: Vec<Step>,
}

fn step(masks: &[usize], pairs: Option<usize>) -> Result<Step> {
    let layers = masks.iter().map(|&mask| Layer::new(None, line(mask)));
    Step::new(layers.collect::<Result<_>>()?, line(3), pairs.map(line))
}

#[test]
fn a_name_that_only_the_outer_type_can_solve_is_still_tied() -> Result<()> {
    step(&[5, 5], Some(4))?;
    assert_eq!(tree::dim_size(&step(&[5], None)?, "new")?, 2);
    assert_eq!(
        step(&[5, 6], None).unwrap_err().to_string(),
        "Step.layers[1].mask: axis 0 is 6, but `past + new` is 5; declared [past + new]"
    );
    assert!(step(&[5], Some(6)).is_err());

    Steps::new(vec![step(&[5], None)?, step(&[5], None)?])?;
    assert!(Steps::new(vec![step(&[5], None)?, step(&[6], None)?]).is_err());
    Ok(())
}

/// A check that looked at the level below twice would take 2 ^ 60 steps.
#[test]
fn a_deep_value_with_a_solved_name_at_each_level_is_checked() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Chain {
        #[extype(dims(width = spare + 1))]
        next: Option<Box<Chain>>,
        #[extype(shape = [width])]
        value: Tensor<f32>,
    }

    let link = |next, width| Chain::new(next, line(width)).map(|chain| Some(Box::new(chain)));
    (0..60).try_fold(None, |next, _| link(next, 2))?;
    assert!(link(link(None, 0)?, 2).is_err());
    Ok(())
}

#[test]
fn a_count_that_is_handed_to_a_nested_value_still_fits_several_axes() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Named {
        #[extype(len = batch)]
        names: Vec<String>,
        #[extype(dims(batch))]
        extra: Option<Scaled>,
        #[extype(shape = [seq])]
        mask: Option<Tensor<f32>>,
    }

    #[derive(Clone, Debug, ExtensionType)]
    struct Scaled {
        #[extype(shape = [batch @ ..])]
        bias: Option<Tensor<f32>>,
        #[extype(shape = [2 * half])]
        scale: Tensor<f32>,
    }

    #[derive(Clone, Debug, ExtensionType)]
    struct Grid {
        #[extype(dims(batch, seq))]
        named: Named,
        #[extype(shape = [batch @ .., seq])]
        cells: Tensor<f32>,
    }

    let names = vec![String::new(); 6];
    let named = Named::new(names, Some(Scaled::new(None, line(4))?), None)?;
    Grid::new(named.clone(), Tensor::zeros([2, 3, 5])?)?;
    assert!(Grid::new(named, Tensor::zeros([2, 2, 5])?).is_err());
    Ok(())
}

#[test]
fn a_bound_of_values_takes_its_size_from_a_tie() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Labels {
        #[extype(shape = [classes])]
        weights: Option<Tensor<f32>>,
        #[extype(values = 0..classes)]
        ids: Tensor<i64>,
    }

    #[derive(Clone, Debug, ExtensionType)]
    struct Scored {
        #[extype(dims(classes))]
        labels: Labels,
        #[extype(shape = [classes])]
        scores: Tensor<f32>,
    }

    let labels = Labels::new(None, [0, 2].into())?;
    Scored::new(labels.clone(), line(3))?;
    assert_eq!(
        Scored::new(labels, line(2)).unwrap_err().to_string(),
        "Scored.labels.ids: element [1] is 2, but expected 0..2; declared values = 0..classes"
    );
    for seed in 0..40 {
        Sampler::new(seed).sample::<Scored>()?;
    }
    Ok(())
}
