//! `map_many`, `convert_leaves`, `leaves_with_paths`, `ravel` and `unravel`.

use std::collections::HashMap;

use extype::{
    DynTensor, Error, ErrorKind, ExtensionType, Field, RaggedTensor, Result, Tensor, tree,
};
use ndarray::{Array1, Array2, ArrayD};

#[derive(Clone, Debug, ExtensionType)]
struct Layer<L: extype::Leaf> {
    #[extype(shape = [n, _])]
    weight: L,
    #[extype(shape = [n])]
    bias: Option<L>,
    count: Tensor<i64>,
    step: usize,
}

type Floats = Tensor<f32>;

fn layer(base: f32, step: usize) -> Layer<Floats> {
    Layer::new(
        [[base, base + 1.0]].into(),
        Some([base + 2.0].into()),
        Tensor::scalar(step as i64),
        step,
    )
    .unwrap()
}

fn plus(a: &Floats, b: &Floats) -> Result<Floats> {
    Tensor::from_vec(
        a.as_slice()
            .iter()
            .zip(b.as_slice())
            .map(|(a, b)| a + b)
            .collect(),
        a.dims(),
    )
}

#[test]
fn map_many_gives_each_result_its_own_leaves_and_the_rest_of_the_first_value() -> Result<()> {
    let model = |base, step| HashMap::from([(1, layer(base, step)), (2, layer(base + 10.0, step))]);
    let mut paths = Vec::new();
    let [same, shifted, other] = tree::map_many(
        [&model(0.0, 1), &model(100.0, 2)],
        |path, [a, b]: [&Floats; 2]| {
            paths.push(path.to_dotted());
            Ok([a.clone(), a.map(|x| x + 5.0), b.clone()])
        },
    )?;
    assert_eq!(
        [same, shifted, other],
        [model(0.0, 1), model(5.0, 1), model(100.0, 1)]
    );
    assert_eq!(paths, ["1.weight", "1.bias", "2.weight", "2.bias"]);
    Ok(())
}

#[test]
fn map_many_checks_its_inputs_and_each_result() -> Result<()> {
    let (whole, without_bias) = (layer(0.0, 1), layer(0.0, 1).with_bias(None)?);
    let error = tree::map_many([&whole, &without_bias], |_, [a, b]| Ok([plus(a, b)?])).unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_dotted().as_str()),
        (ErrorKind::Structure, "bias")
    );
    let error = tree::map_many([&whole], |_, [a]: [&Floats; 1]| {
        Ok([a.clone(), a.reshape([a.len()])?])
    })
    .unwrap_err();
    assert!(
        error.to_string().starts_with("result 1: Layer.weight: "),
        "{error}"
    );
    let error =
        tree::map_many::<_, Floats, 1, 1>([&whole], |_, _| Err(Error::other("no"))).unwrap_err();
    assert_eq!(error.to_string(), "Layer.weight: no");
    assert!(tree::map_many([&whole], |_, [a]: [&Tensor<u8>; 1]| Ok([a.clone()])).is_err());
    Ok(())
}

#[test]
fn convert_leaves_changes_the_type_of_some_leaves() -> Result<()> {
    let ours = layer(1.0, 3);
    let arrays: Layer<ArrayD<f64>> =
        tree::convert_leaves(&ours, |_, leaf: &Floats| Ok(leaf.view().mapv(f64::from)))?;
    assert_eq!(arrays.weight(), ndarray::array![[1.0, 2.0]].into_dyn());
    let back: Layer<Floats> = tree::convert_leaves(&arrays, |_, leaf: &ArrayD<f64>| {
        Ok(Tensor::from(leaf.mapv(|x| x as f32)))
    })?;
    assert_eq!(back, ours);

    let pair = (
        Tensor::from([[1u8]]),
        Tensor::from([true]),
        Array1::from(vec![2i8]),
    );
    let fixed: (Array2<u8>, Array1<bool>, Array1<i8>) =
        tree::convert_leaves(&pair, |_, leaf: &DynTensor| Ok(leaf.clone()))?;
    assert_eq!(
        fixed,
        (
            ndarray::array![[1]],
            ndarray::array![true],
            ndarray::array![2]
        )
    );

    let ragged = RaggedTensor::from_row_lengths(Tensor::from([1u8, 2]), [2, 0])?;
    let wide: RaggedTensor<i64> = tree::convert_leaves(&ragged, |_, leaf: &Tensor<u8>| {
        Ok(leaf.map(|&x| i64::from(x)))
    })?;
    assert_eq!(
        wide,
        RaggedTensor::from_row_lengths(Tensor::from([1i64, 2]), [2, 0])?
    );
    Ok(())
}

#[test]
fn convert_leaves_refuses_what_it_would_have_to_guess() {
    fn message<U: Field + std::fmt::Debug>(value: &impl Field) -> String {
        let converted =
            tree::convert_leaves::<U, _, _>(value, |_, leaf: &Floats| Ok(leaf.view().to_owned()));
        converted.unwrap_err().to_string()
    }
    let floats = Tensor::from([1f32]);
    assert!(
        message::<Array1<f32>>(&floats)
            .contains("which the function gives, found one of another type")
    );
    assert!(message::<RaggedTensor<f32>>(&floats).starts_with("expected a ragged tensor"));
    assert!(
        message::<Tensor<u8>>(&Array1::from(vec![1u8]))
            .ends_with("`tree::convert` takes every leaf through the host")
    );
    assert!(
        message::<Tensor<u8>>(&Tensor::from([1u8]))
            .starts_with("expected a type that can hold a `Tensor<f32>`")
    );
}

#[test]
fn ravel_and_unravel_follow_the_order_of_leaves() -> Result<()> {
    let model = vec![layer(0.0, 1), layer(10.0, 2)];
    let paths: Vec<String> = tree::leaves_with_paths::<Floats>(&model)?
        .iter()
        .map(|(path, _)| path.to_dotted())
        .collect();
    assert_eq!(paths, ["0.weight", "0.bias", "1.weight", "1.bias"]);
    let flat: Floats = tree::ravel(&model)?;
    assert_eq!(flat.as_slice(), [0.0, 1.0, 2.0, 10.0, 11.0, 12.0]);
    assert_eq!(
        tree::unravel(&model, &flat.map(|x| x + 1.0))?,
        [layer(1.0, 1), layer(11.0, 2)]
    );
    assert_eq!(tree::ravel::<Floats>(&Vec::<Floats>::new())?.dims(), [0]);

    let wrong = |flat: Floats| tree::unravel(&model, &flat).unwrap_err().to_string();
    assert_eq!(
        wrong(Tensor::zeros([7])?),
        "expected a vector of 6 elements, as many as the leaves have, found shape [7]"
    );
    assert!(wrong(Tensor::zeros([6, 1])?).ends_with("found shape [6, 1]"));
    let mixed: Vec<DynTensor> = vec![flat.clone().into(), Tensor::from([1u8]).into()];
    let error = tree::ravel::<DynTensor>(&mixed).unwrap_err();
    assert_eq!(
        error.to_string(),
        "[1]: expected dtype f32, found u8; a vector has one dtype"
    );
    assert_eq!(
        tree::unravel(&mixed, &DynTensor::from(Tensor::from([0f32; 7])))
            .unwrap_err()
            .kind(),
        ErrorKind::DType
    );
    assert!(tree::leaves_with_paths::<Tensor<u8>>(&model).is_err());
    Ok(())
}
