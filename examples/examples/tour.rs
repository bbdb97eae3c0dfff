//! A tour: derive, compute, infer one signature from examples, and check new values against it.

use std::collections::BTreeMap;

use extype::{DynTensor, ExtensionType, Result, Tensor, TypeSpec, infer_spec, tree};

/// Values, of which only those under a true mask count.
#[derive(Clone, Debug, ExtensionType)]
struct MaskedTensor {
    #[extype(shape = [axes @ ..])]
    values: Tensor<f32>,
    #[extype(shape = [axes @ ..])]
    mask: Tensor<bool>,
}

impl MaskedTensor {
    fn mean(&self) -> f32 {
        let weights = self.mask().view().mapv(f32::from);
        (&self.values().view() * &weights).sum() / weights.sum()
    }
}

/// A union: an enum is one of its variants.
#[derive(Clone, Debug, ExtensionType)]
enum Ratings {
    Complete(Tensor<f32>),
    Partial(MaskedTensor),
    Unrated,
}

#[derive(Clone, Debug, ExtensionType)]
struct Toy {
    name: String,
    #[extype(shape = [])]
    price: Tensor<f32>,
    features: BTreeMap<String, DynTensor>,
}

#[derive(Clone, Debug, ExtensionType)]
struct ToyStore {
    name: String,
    toys: Vec<Toy>,
}

fn toy(name: &str, price: f32, features: &[(&str, &[f32])]) -> Result<Toy> {
    let features = features
        .iter()
        .map(|&(key, values)| (key.to_string(), Tensor::from(values).into()));
    Toy::new(name.into(), Tensor::scalar(price), features.collect())
}

fn main() -> Result<()> {
    println!("A value is checked when it is made.");
    let stars = MaskedTensor::new(
        Tensor::from([5.0, 0.0, 4.0]),
        Tensor::from([true, false, true]),
    )?;
    println!("  {stars:?}\n  masked mean: {}", stars.mean());
    if let Err(error) = stars.with_mask(Tensor::from([true, false])) {
        println!("  with a short mask: {error}");
    }

    println!("\nThe spec of a union lists the variants seen.");
    let ratings = [
        Ratings::Complete(Tensor::from([3.0, 4.0])),
        Ratings::Partial(stars),
        Ratings::Unrated,
    ];
    println!("  {}", infer_spec(&ratings)?);

    println!("\nOne signature, inferred from three stores:");
    let car = toy(
        "car",
        8.5,
        &[("size", &[8.0, 3.0, 2.0]), ("colour", &[0.9, 0.1, 0.1])],
    )?;
    let kite = toy("kite", 12.0, &[("size", &[90.0, 60.0, 1.0])])?;
    let ball = toy("ball", 3.0, &[("size", &[20.0, 20.0, 20.0])])?;
    let stores = [
        ToyStore::new("Corner Toys".into(), vec![car.clone(), kite.clone()])?,
        ToyStore::new("Kite Shop".into(), vec![kite])?,
        ToyStore::new("Play Hall".into(), vec![ball.clone(), car, ball])?,
    ];
    let signature = infer_spec(&stores)?;
    println!("{signature:#}");

    let yoyo = toy("yo-yo", 2.5, &[("size", &[6.0, 6.0, 3.0])])?;
    let new_store = ToyStore::new("Pop-up".into(), vec![yoyo.clone()])?;
    println!(
        "\nIt accepts a new store: {}",
        signature.accepts(&new_store)
    );

    let flat = toy("puzzle", 9.0, &[("size", &[40.0, 30.0])])?;
    if let Err(error) = signature.check(&new_store.with_toys(vec![yoyo, flat])?) {
        println!("It refuses a bad one: {error}");
    }

    let tensors = tree::flatten(&stores[0])?;
    println!("\nThe first store flattens to {} tensors.", tensors.len());
    let rebuilt: ToyStore = tree::unflatten(&stores[0].spec(), tensors)?;
    println!(
        "With its spec they make an equal store: {}",
        rebuilt == stores[0]
    );
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
