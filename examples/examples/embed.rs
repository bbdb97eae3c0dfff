//! Ranks sentences against a query, with a sentence encoder behind a typed ONNX session.

use std::process::ExitCode;

use clap::Parser;
use extype::onnx::TypedSession;
use extype::{ExtensionType, Tensor, batch};
use extype_examples::{Outcome, finish, hub, onnx};
use ndarray::{Array2, Axis, Ix2};
use tokenizers::Tokenizer;

/// Ranks sentences by how close their meaning is to a query's.
#[derive(Parser)]
struct Arguments {
    /// A name on the Hugging Face Hub, or a folder with onnx/model.onnx and tokenizer.json
    #[arg(long, default_value = "Xenova/all-MiniLM-L6-v2")]
    model: String,
    /// Print the ranking and the embeddings as JSON
    #[arg(long)]
    json: bool,
    /// The query, and then the sentences
    #[arg(num_args = 2.., default_values = [
        "How do I bake bread?",
        "The train to Lyon leaves at nine.",
        "Knead the dough, let it rise, and put it in a hot oven for half an hour.",
        "A sourdough starter needs flour and water.",
        "Rust checks borrows at compile time.",
    ])]
    texts: Vec<String>,
}

/// The model's inputs, for one sentence or for a batch. The names are the binding.
#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    input_ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq])]
    attention_mask: Tensor<i64>,
    #[extype(shape = [batch @ .., seq])]
    token_type_ids: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Encoded {
    #[extype(shape = [batch, seq, hidden], rename = "last_hidden_state")]
    states: Tensor<f32>,
}

fn tokenize(tokenizer: &Tokenizer, text: &str) -> Outcome<Tokens> {
    let encoding = tokenizer.encode(text, true)?;
    let widen = |numbers: &[u32]| numbers.iter().map(|&number| i64::from(number)).collect();
    let fields = TokensFields {
        input_ids: widen(encoding.get_ids()),
        attention_mask: widen(encoding.get_attention_mask()),
        token_type_ids: widen(encoding.get_type_ids()),
    };
    Ok(fields.build()?)
}

/// One row for each sentence: the mean of its tokens' states, scaled to length 1.
fn embed(
    session: &mut TypedSession<Tokens, Encoded>,
    sentences: &[Tokens],
) -> Outcome<Array2<f32>> {
    let (tokens, _) = batch::pad_stack(sentences)?;
    let encoded = session.run(&tokens)?;
    let weights = tokens
        .attention_mask()
        .view()
        .mapv(|kept| kept as f32)
        .insert_axis(Axis(2));
    let sums = (&encoded.states().view() * &weights)
        .sum_axis(Axis(1))
        .into_dimensionality::<Ix2>()?;
    let lengths = sums.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
    Ok(sums / lengths)
}

fn run(Arguments { model, json, texts }: Arguments) -> Outcome {
    let mut tokenizer = Tokenizer::from_file(hub::model_file(&model, "tokenizer.json")?)?;
    tokenizer.with_padding(None);
    let mut session = TypedSession::new(onnx::open(&hub::model_file(&model, "onnx/model.onnx")?)?)?;

    let sentences = texts
        .iter()
        .map(|text| tokenize(&tokenizer, text))
        .collect::<Outcome<Vec<_>>>()?;
    let embeddings = embed(&mut session, &sentences)?;
    let scores = embeddings.dot(&embeddings.row(0));
    let mut ranking: Vec<usize> = (1..texts.len()).collect();
    ranking.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));

    if json {
        let embeddings: Vec<_> = embeddings.outer_iter().map(|row| row.to_vec()).collect();
        println!(
            "{}",
            serde_json::json!({ "ranking": ranking, "embeddings": embeddings })
        );
    } else {
        println!("{}", texts[0]);
        ranking
            .into_iter()
            .for_each(|at| println!("{:6.3}  {}", scores[at], texts[at]));
    }
    Ok(())
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}
