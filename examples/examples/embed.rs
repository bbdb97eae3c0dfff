//! Ranks sentences against a query, with a sentence encoder behind a typed ONNX session.

use std::process::ExitCode;

use clap::Parser;
use extype::onnx::TypedSession;
use extype::{ExtensionType, Tensor, batch};
use extype_examples::{Outcome, finish, hub, onnx};
use ndarray::{Array2, Axis, Ix2, Ix3};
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
fn pool(tokens: &Tokens, encoded: &Encoded) -> extype::Result<Array2<f32>> {
    let mask = tokens.attention_mask().view_as::<Ix2>()?;
    let weights = mask.mapv(|kept| kept as f32).insert_axis(Axis(2));
    let sums = (&encoded.states().view_as::<Ix3>()? * &weights).sum_axis(Axis(1));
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
    let (tokens, _) = batch::pad_stack(&sentences)?;
    let embeddings = pool(&tokens, &session.run(&tokens)?)?;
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

#[cfg(test)]
mod tests {
    use extype::testing::{RowCheck, Sampler};
    use extype::{Pad, Padder, Result};

    use super::*;

    type Session = TypedSession<Tokens, Encoded>;

    fn unmasked(tokens: &Tokens) -> Result<Tokens> {
        tokens.with_attention_mask(tokens.attention_mask.map(|_| 1))
    }

    #[test]
    fn a_sentence_embeds_the_same_in_any_batch_unless_a_bug_is_planted() -> Outcome {
        let mut session = Session::new(onnx::open(&hub::model_file(
            "Xenova/all-MiniLM-L6-v2",
            "onnx/model.onnx",
        )?)?)?;
        let padder = Padder::new().pad("seq", Pad::right());
        let sentences = Sampler::new(1)
            .set("attention_mask", 1)
            .set("token_type_ids", 0)
            .items(3, &padder)?;
        let check = RowCheck::new().padder(padder);
        check.run(&sentences, |tokens| session.run(tokens))?;
        check.run(&sentences, |tokens| pool(tokens, &session.run(tokens)?))?;

        let mut assert_depends_on =
            |cause: &str, run: fn(&mut Session, &Tokens) -> Result<Array2<f32>>| {
                let message = check
                    .run(&sentences, |tokens| run(&mut session, tokens))
                    .unwrap_err()
                    .to_string();
                assert!(
                    message.contains(&format!("depends on {cause}")),
                    "{message}"
                );
            };
        // The pooling counts the padding.
        assert_depends_on("the padding", |session, tokens| {
            pool(&unmasked(tokens)?, &session.run(tokens)?)
        });
        // The last position stands for the sentence, though it may be padding.
        assert_depends_on("the padding", |session, tokens| {
            let last = batch::slice_along(
                "seq",
                &session.run(tokens)?,
                tokens.input_ids.dims()[1] - 1..,
            )?;
            Ok(last.states.view_as::<Ix3>()?.sum_axis(Axis(1)))
        });
        // The embeddings are scaled by the length of the whole batch.
        assert_depends_on("the number of rows", |session, tokens| {
            let pooled = pool(tokens, &session.run(tokens)?)?;
            Ok(&pooled / pooled.pow2().sum().sqrt())
        });
        // The first row's mask is broadcast to all.
        assert_depends_on("the other rows", |session, tokens| {
            let mask = batch::gather(&tokens.attention_mask, &vec![0; batch::len(tokens)?])?;
            pool(tokens, &session.run(&tokens.with_attention_mask(mask)?)?)
        });
        // The answers come back in reverse.
        assert_depends_on("the other rows", |session, tokens| {
            batch::gather(
                &pool(tokens, &session.run(tokens)?)?,
                &Vec::from_iter((0..batch::len(tokens)?).rev()),
            )
        });
        // Each row's number is added to its ids, as if it were a position.
        assert_depends_on("the order of the rows", |session, tokens| {
            let ids = Tensor::from_fn(tokens.input_ids.dims(), |at| {
                tokens.input_ids.get(at).unwrap() + at[0] as i64
            })?;
            pool(tokens, &session.run(&tokens.with_input_ids(ids)?)?)
        });
        Ok(())
    }
}
