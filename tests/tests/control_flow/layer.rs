use std::cell::Cell;

use extype::ErrorKind::{Incompatible, Shape};
use extype::{DType, Layer, Result, Tensor, TensorSpec, shape};

use crate::{Tokens, TokensSpec, failure, kind, tokens, zeros};

/// Takes vectors of `from` elements. It promises `promised` and gives `to`.
struct Resize {
    from: usize,
    promised: usize,
    to: usize,
    calls: Cell<usize>,
}

fn resize(from: usize, to: usize) -> Resize {
    Resize {
        from,
        promised: to,
        to,
        calls: Cell::new(0),
    }
}

fn vectors(len: usize) -> TensorSpec {
    TensorSpec::new(DType::F32, [len])
}

impl Layer for Resize {
    type Input = Tensor<f32>;
    type Output = Tensor<f32>;

    fn output_spec(&self, input: &TensorSpec) -> Result<TensorSpec> {
        shape![{ self.from }]
            .refine(input.shape())
            .map(|_| vectors(self.promised))
    }

    fn call(&self, _: &Tensor<f32>) -> Result<Tensor<f32>> {
        self.calls.set(self.calls.get() + 1);
        Ok(zeros(&[self.to]))
    }
}

struct Ids;

impl Layer for Ids {
    type Input = Tokens;
    type Output = Tensor<f32>;

    fn output_spec(&self, input: &TokensSpec) -> Result<TensorSpec> {
        Ok(input.ids().with_dtype(DType::F32))
    }

    fn call(&self, input: &Tokens) -> Result<Tensor<f32>> {
        Ok(input.ids().map(|&id| id as f32))
    }

    fn name(&self) -> String {
        "ids as floats".into()
    }
}

#[test]
fn a_summary_lists_each_layer_however_the_chain_is_nested() -> Result<()> {
    let chain = Ids.then(resize(2, 8).then(vec![resize(8, 4), resize(4, 1)]));
    let input = TokensSpec::new(
        TensorSpec::new(DType::I64, shape![_]),
        TensorSpec::any(),
        "en".into(),
    )?;
    let table = r#"#  layer          output
   (input)        Tokens { ids: i64[seq], mask: bool[seq], language: "en" }
0  ids as floats  f32[seq]
1  Resize         f32[8]
2  Resize         f32[4]
3  Resize         f32[1]"#;
    assert_eq!(chain.summary(&input)?.to_string(), table);
    assert_eq!(chain.summary(&input)?.layers().len(), 4);
    assert_eq!(chain.output_spec(&input)?, vectors(1));
    let model = chain.build(&input)?;
    assert_eq!(
        (model.to_string().as_str(), model.input_spec()),
        (table, input)
    );
    assert_eq!(model.call(&tokens(&[5, 6]))?, zeros(&[1]));
    Ok(())
}

#[test]
fn a_mismatch_is_found_before_any_layer_runs() {
    let first = resize(2, 3);
    let chain = (&first).then(resize(3, 4)).then(resize(5, 6));
    let expected = (
        Shape,
        "layer 2 (Resize): expected a shape compatible with [5], found [4]".to_string(),
    );
    assert_eq!(failure(chain.call(&zeros(&[2]))), expected);
    assert_eq!(failure(chain.build(&vectors(2))), expected);
    assert_eq!(first.calls.get(), 0);
}

#[test]
fn a_layer_is_held_to_its_output_spec() -> Result<()> {
    let chain = resize(2, 3)
        .then(Resize {
            to: 9,
            ..resize(3, 4)
        })
        .then(resize(4, 5));
    let message = "layer 1 (Resize): outside its output spec: expected shape [4], found [9]";
    assert_eq!(
        failure(chain.call(&zeros(&[2]))),
        (Incompatible, message.into())
    );
    let model = chain.build(&vectors(2))?;
    assert_eq!(
        failure(model.call(&zeros(&[2]))),
        (Incompatible, message.into())
    );
    assert_eq!(model.layer().second().calls.get(), 0);
    Ok(())
}

#[test]
fn a_model_refuses_other_inputs_and_is_a_layer() -> Result<()> {
    let model = resize(2, 3).then(resize(3, 4)).build(&vectors(2))?;
    assert_eq!(kind(model.call(&zeros(&[3]))), Incompatible);
    assert_eq!(kind(model.output_spec(&vectors(3))), Incompatible);

    type Boxed = Box<dyn Layer<Input = Tensor<f32>, Output = Tensor<f32>>>;
    let layers: Vec<Boxed> = vec![Box::new(model), Box::new(resize(4, 5).then(resize(5, 6)))];
    let summary = layers.summary(&vectors(2))?;
    assert_eq!(
        Vec::from_iter(summary.layers().map(|(name, _)| name)),
        ["Model", "Resize", "Resize"]
    );
    assert_eq!(layers.call(&zeros(&[2]))?, zeros(&[6]));
    assert_eq!(Vec::<Boxed>::new().call(&zeros(&[2]))?, zeros(&[2]));
    Ok(())
}
