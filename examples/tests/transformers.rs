//! A GPT-2 that we load, change and save opens in transformers, and gives our logits there.

#[expect(dead_code)]
#[path = "../examples/gpt2/model.rs"]
mod model;

use std::process::Command;

use extype::safetensors::{self, Saver};
use extype::{ExtensionType, Loader, batch, tree};
use extype_examples::{Outcome, hub};

use crate::model::{Config, Embedding, Gpt2, Tokens};

const MODEL: &str = "distilbert/distilgpt2";
const CONFIG: Config = Config {
    heads: 12,
    epsilon: 1e-5,
    end_token: None,
};
const TOKENS: [u32; 5] = [464, 3139, 286, 4881, 318];

#[derive(Clone, ExtensionType)]
struct WithHead {
    transformer: Gpt2,
    lm_head: Embedding,
}

fn logits(model: &Gpt2) -> extype::Result<candle_core::Tensor> {
    let tokens = batch::stack([&Tokens::of_text(&TOKENS, 0)?])?;
    Ok(model
        .forward(CONFIG, &tokens, &mut model.empty_cache(CONFIG, 1)?)?
        .squeeze(0)?)
}

#[test]
fn whole_and_in_shards() -> Outcome {
    let [head, embedding] = ["lm_head.weight", "transformer.wte.weight"];
    let loaded: WithHead = Loader::new()
        .tie(head, embedding)
        .load(hub::model_file(MODEL, "model.safetensors")?)?;
    // Every bias and every norm changes, so each shard has something new.
    let changed = tree::try_map(
        &loaded,
        |_, leaf: &candle_core::Tensor| -> extype::Result<_> {
            Ok(if leaf.rank() == 1 {
                (leaf * 0.9)?
            } else {
                leaf.clone()
            })
        },
    )?;

    let folder = tempfile::tempdir()?;
    let saver = Saver::new().tie(head, embedding);
    let sharded = saver.clone().max_shard_bytes(60 << 20);
    for (name, saver, file) in [
        ("whole", saver, "model.safetensors"),
        ("sharded", sharded, "model.safetensors.index.json"),
    ] {
        let place = folder.path().join(name);
        std::fs::create_dir(&place)?;
        std::fs::copy(
            hub::model_file(MODEL, "config.json")?,
            place.join("config.json"),
        )?;
        saver.save(&changed, place.join(file))?;
    }
    let expected = (
        extype::Tensor::from(TOKENS),
        logits(&loaded.transformer)?,
        logits(&changed.transformer)?,
    );
    safetensors::save(&expected, folder.path().join("expected.safetensors"))?;

    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../tests/python/models/check_saved_gpt2.py"
    );
    assert!(
        Command::new("python")
            .arg(script)
            .arg(folder.path())
            .status()?
            .success()
    );
    Ok(())
}
