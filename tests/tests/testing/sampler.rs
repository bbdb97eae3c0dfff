use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;

use extype::testing::Sampler;
use extype::{
    Complex, DType, DynTensor, ErrorKind, ExtensionType, F8E4M3, Field, Pad, Padder, RaggedTensor,
    Result,
};
use extype::{SparseTensor, Tensor, TensorShape, batch, bf16, reflect, tree};
use ndarray::{Array2, Array3};

/// Each has passed its checks twice.
fn samples<T: Field + Debug>() -> Vec<T> {
    let mut sampler = Sampler::new(3);
    let all = Vec::from_iter((0..12).map(|_| {
        sampler
            .sample::<T>()
            .unwrap_or_else(|error| panic!("{}: {error}", std::any::type_name::<T>()))
    }));
    reflect::Value::checked(&all).unwrap();
    all
}

fn refusal<T: Field + Debug>(mut sampler: Sampler) -> String {
    sampler.sample::<T>().unwrap_err().to_string()
}

mod satisfiable {
    use extype::{DynTensor, ExtensionType, Tensor};

    include!(concat!(env!("OUT_DIR"), "/satisfiable.rs"));
}

#[test]
fn random_declarations_that_have_a_value_give_one() {
    satisfiable::sample_all();
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Tokens {
    #[extype(shape = [batch @ .., seq @ 10..=512], values = 0..{self.vocabulary})]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq, width])]
    states: Tensor<f32>,
    #[extype(shape = [width], shared)]
    scale: Tensor<f32>,
    #[extype(len = batch)]
    labels: Vec<String>,
    vocabulary: usize,
    #[extype(default = "en".into())]
    language: String,
}

#[derive(Clone, Debug, ExtensionType)]
struct Linear {
    #[extype(shape = [output, input])]
    weight: Tensor<f32>,
    #[extype(shape = [output])]
    bias: Option<Tensor<f32>>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Config {
    heads: usize,
    hidden: usize,
    depth: u8,
}

#[derive(Clone, Debug, ExtensionType)]
struct Model {
    config: Config,
    #[extype(shape = [vocabulary, {self.config.hidden}, {self.head_size()}])]
    embedding: Tensor<bf16>,
    #[extype(len = {self.config.depth}, dims(input = {self.config.heads} * size, output = wide))]
    layers: Vec<Linear>,
}

impl Model {
    fn head_size(&self) -> usize {
        self.config.hidden / self.config.heads
    }
}

#[test]
fn a_seed_gives_the_same_samples_everywhere() -> Result<()> {
    assert_eq!(samples::<Model>(), samples::<Model>());
    let drawn: (Tensor<u8>, String) = Sampler::new(1).sample()?;
    assert_eq!(format!("{drawn:?}"), r#"(u8[4] [9, 8, 4, 3], "hxwet")"#);
    assert_ne!(Sampler::new(2).sample::<(Tensor<u8>, String)>()?, drawn);
    Ok(())
}

#[test]
fn free_sizes_are_small_and_vary_and_names_differ() -> Result<()> {
    let size = |value: &Tokens, name| tree::dim_size(value, name).unwrap();
    let all = samples::<Tokens>();
    for name in ["seq", "width"] {
        let sizes = BTreeSet::from_iter(all.iter().map(|tokens| size(tokens, name)));
        assert!(
            sizes.len() > 1 && sizes.iter().all(|size| (2..16).contains(size)),
            "{sizes:?}"
        );
    }
    assert!(
        all.iter()
            .all(|tokens| tokens.ids.dims().len() == 1 && tokens.language == "en")
    );
    for model in samples::<Model>() {
        let mut sizes = vec![model.config.heads, model.config.hidden];
        sizes.extend(
            ["vocabulary", "wide", "size"].map(|name| tree::dim_size(&model, name).unwrap()),
        );
        assert_eq!(BTreeSet::from_iter(&sizes).len(), 5, "{sizes:?}");
    }

    #[derive(Clone, Debug, ExtensionType)]
    struct Narrow(#[extype(shape = [a @ 1..=3, b @ 1..=3, 3])] Tensor<u8>);
    for narrow in samples::<Narrow>() {
        assert!(
            matches!(narrow.0.dims(), [1, 2, 3] | [2, 1, 3]),
            "{narrow:?}"
        );
    }
    Ok(())
}

#[test]
fn a_tensor_of_many_axes_stays_small() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Wide(#[extype(shape = [a, b, c, d, e, f, g, h, i, j, k, l])] Tensor<bool>);

    let wide: Wide = Sampler::new(0).dim("c", 7).sample()?;
    assert_eq!(wide.0.dims(), [2, 2, 7, 2, 2, 2, 2, 2, 2, 2, 2, 2]);
    Ok(())
}

#[test]
fn given_sizes_and_values_hold() -> Result<()> {
    let mut sampler = Sampler::new(1)
        .dim("input", 12)
        .set("heads", 4)
        .set("config.depth", 2)
        .set("layers.*.weight", 0.5);
    let model: Model = sampler.sample()?;
    assert_eq!(
        (tree::dim_size(&model, "size")?, model.layers.len()),
        (3, 2)
    );
    assert!(model.layers[1].weight.iter().all(|&weight| weight == 0.5));

    let tokens: Tokens = Sampler::new(1)
        .dim("batch", 3)
        .dim("seq", 40)
        .set("language", "fr")
        .sample()?;
    assert_eq!(
        (tokens.ids.dims(), tokens.labels.len(), &*tokens.language),
        (&[3, 40][..], 3, "fr")
    );
    assert!(BTreeSet::from_iter(&tokens.ids).len() > 1);
    Ok(())
}

#[test]
fn what_cannot_apply_is_an_error() {
    let sampler = || Sampler::new(1);
    assert!(refusal::<Model>(sampler().dim("sise", 2)).ends_with("found `sise`"));
    assert!(
        refusal::<Model>(sampler().set("layers.heads", 2))
            .ends_with("to `set`, found `layers.heads`")
    );
    assert!(refusal::<Model>(sampler().set("heads", "two")).contains("config.heads"));
    assert!(refusal::<Model>(sampler().set("depth", 300)).contains("u8"));
    let error = sampler()
        .dim("vocabulary", 1 << 62)
        .sample::<Model>()
        .unwrap_err();
    assert!(
        matches!(error.kind(), ErrorKind::Limit | ErrorKind::Shape),
        "{error}"
    );
}

#[test]
fn a_conflict_is_named() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Odd(#[extype(shape = [n @ 7..=7])] Tensor<u8>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Even {
        #[extype(dims(n = 2 * half))]
        inner: Odd,
    }
    assert_eq!(
        refusal::<Even>(Sampler::new(1)),
        "no sample in 200 attempts: no size meets `n @ 7..=7` in Odd (at `inner`)"
    );
    let message = refusal::<Tokens>(Sampler::new(1).dim("seq", 4));
    assert!(
        message.contains("`dim(\"seq\", 4)`") && message.contains("`seq @ 10..=512` in Tokens"),
        "{message}"
    );

    #[derive(Clone, Debug, ExtensionType)]
    struct TooLarge(#[extype(shape = [2], values = 300..400)] Tensor<u8>);
    assert!(refusal::<TooLarge>(Sampler::new(1)).ends_with("TooLarge.0: no u8 lies in 300..400"));
}

#[test]
fn validate_is_met_by_drawing_again() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = divides)]
    struct Heads {
        width: usize,
        heads: usize,
        #[extype(default = 0)]
        rest: usize,
    }
    fn divides(this: &Heads) -> Result<(), &str> {
        (this.width % this.heads == this.rest)
            .then_some(())
            .ok_or("uneven")
    }
    samples::<Heads>();
    assert!(refusal::<Heads>(Sampler::new(1).set("rest", 99)).ends_with("uneven"));
}

#[derive(Clone, Debug, ExtensionType)]
enum Expression {
    Sum(Box<Expression>, Box<Expression>, Box<Expression>),
    Call(Arguments),
    Number(Tensor<f64>),
}

#[derive(Clone, Debug, ExtensionType)]
struct Arguments {
    #[extype(len = 2..)]
    given: Vec<Expression>,
    named: BTreeMap<String, Arguments>,
    rest: Option<Box<Arguments>>,
}

#[test]
fn recursive_types_end() {
    let kinds = BTreeSet::from_iter(
        samples::<Expression>()
            .iter()
            .map(|sample| format!("{sample:?}")[..3].to_owned()),
    );
    assert_eq!(kinds.len(), 3);

    #[derive(Clone, Debug, ExtensionType)]
    struct Endless(Box<Endless>);
    assert_eq!(
        Sampler::new(1).sample::<Endless>().unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Everything {
    #[extype(shape = [batch @ .., seq])]
    matrix: Array2<i16>,
    #[extype(shape = [batch @ .., seq, _])]
    cube: Array3<Complex<f32>>,
    #[extype(shape = [batch @ .., words])]
    words: RaggedTensor<String>,
    #[extype(shape = [batch @ .., words, 2], values = 100..101)]
    spans: RaggedTensor<bf16>,
    #[extype(shape = [batch @ .., 1000], values = ..-4)]
    counts: SparseTensor<i32>,
    #[extype(dtype = int, values = 0..seq)]
    positions: HashMap<u8, DynTensor>,
    tiny: [Tensor<F8E4M3>; 2],
    maybe: Option<Option<(char, ())>>,
    kind: (bool, DType),
    #[extype(values = 0.25..=0.5)]
    rate: f32,
    #[extype(values = -9..-7)]
    offset: i128,
    shape: TensorShape,
    #[extype(opaque, default)]
    timeout: std::time::Duration,
}

#[test]
fn every_kind_of_field_is_sampled() {
    let all = samples::<Everything>();
    assert!(all.iter().all(
        |sample| sample.words.ragged_rank() == 1 && sample.positions[&0].dtype() == DType::I64
    ));
    assert!(
        all.iter()
            .any(|sample| BTreeSet::from_iter(sample.words.row_lengths()).len() > 1)
    );
    let levels = BTreeSet::from_iter(
        all.iter()
            .map(|sample| sample.maybe.map(|inner| inner.is_some())),
    );
    assert_eq!(levels.len(), 3);
}

#[test]
fn items_differ_only_in_elements_and_padded_dims() -> Result<()> {
    for padder in [
        Padder::new().pad("seq", Pad::left()),
        Padder::new().pad_all(Pad::right()),
        Padder::new().pad("seq", Pad::right().length(12)),
    ] {
        let items: Vec<Tokens> = Sampler::new(5).items(6, &padder)?;
        let (all, padding) = padder.stack(&items)?;
        assert!(BTreeSet::from_iter(padding.lengths_along("seq")?).len() > 1);
        assert_eq!(
            (
                BTreeSet::from_iter(&all.labels).len(),
                batch::unpad(&all, &padding)?
            ),
            (6, items)
        );
    }
    let same_shape: Vec<Tokens> = Sampler::new(5).items(2, &Padder::new())?;
    assert!(batch::stack(&same_shape).is_ok() && same_shape[0] != same_shape[1]);
    assert_eq!(Sampler::new(5).items::<Tokens>(0, &Padder::new())?, []);

    #[derive(Clone, Debug, ExtensionType)]
    struct Request(#[extype(shape = [batch, seq])] Tensor<i64>);
    let requests: Vec<Request> =
        Sampler::new(5).items(3, &Padder::new().pad("seq", Pad::right()))?;
    assert!(requests.iter().all(|request| request.0.dims()[0] == 1));

    let error = Sampler::new(5)
        .items::<Linear>(2, &Padder::new())
        .unwrap_err();
    assert!(error.to_string().contains("rows"), "{error}");
    Ok(())
}
