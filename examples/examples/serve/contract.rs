//! What the service takes and gives. No other file checks a request.

use extype::{ExtensionType, Tensor};

pub const MOST_ROWS: usize = 64;
const VOCABULARY: usize = 30_522;

/// The model's inputs, under the names that its ONNX file has.
#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch, validate = Self::check_masks)]
pub struct Tokens {
    #[extype(shape = [batch @ 1..={MOST_ROWS}, seq @ 1..=512], values = 0..{VOCABULARY})]
    input_ids: Tensor<i64>,
    #[extype(shape = [batch, seq], values = 0..=1)]
    attention_mask: Option<Tensor<i64>>,
    #[extype(shape = [batch, seq], values = 0..=1)]
    token_type_ids: Option<Tensor<i64>>,
    /// The client's own name for each row, which comes back beside its answer.
    #[extype(len = batch, default)]
    labels: Option<Vec<String>>,
}

impl Tokens {
    /// With what the client left out: every token counts, and is of the first sentence. It must come
    /// before padding, which the mask then hides.
    pub fn completed(self) -> extype::Result<Self> {
        let mut fields = self.into_fields();
        let all = |value| fields.input_ids.map(|_| value);
        fields.attention_mask.get_or_insert_with(|| all(1));
        fields.token_type_ids.get_or_insert_with(|| all(0));
        fields.build()
    }

    /// A row with nothing to attend to attends to everything, so padding would change its answer.
    fn check_masks(&self) -> Result<(), String> {
        let Some(mask) = &self.attention_mask else {
            return Ok(());
        };
        let seq = mask.dims()[1];
        match mask
            .as_slice()
            .chunks(seq)
            .position(|row| !row.contains(&1))
        {
            Some(row) => Err(format!(
                "expected a 1 in each row of `attention_mask`, found none in row {row}"
            )),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
pub struct Encoded {
    #[extype(shape = [batch, seq, 384])]
    last_hidden_state: Tensor<f32>,
    #[extype(len = batch, default)]
    labels: Option<Vec<String>>,
}

impl Encoded {
    /// The model's output, with the labels of its input.
    pub fn answering(&self, tokens: &Tokens) -> extype::Result<Self> {
        self.with_labels(tokens.labels.clone())
    }
}

#[test]
fn a_request_gets_the_same_answer_in_any_company() -> extype_examples::Outcome {
    use extype::testing::{RowCheck, Sampler};
    use extype_examples::{hub, onnx};

    let model = onnx::open(&hub::model_file(
        "Xenova/all-MiniLM-L6-v2",
        "onnx/model.onnx",
    )?)?;
    let mut session = extype::onnx::TypedSession::<Tokens, Encoded>::new(model)?;
    let padder = extype::Padder::new().pad("seq", extype::Pad::right());
    let requests = Sampler::new(1).items(3, &padder)?.into_iter();
    let requests = requests
        .map(Tokens::completed)
        .collect::<Result<Vec<_>, _>>()?;
    Ok(RowCheck::new()
        .padder(padder)
        .run(&requests, |tokens| session.run(tokens)?.answering(tokens))?)
}
