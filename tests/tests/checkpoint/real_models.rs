//! Checkpoints from the Hugging Face Hub, each loaded with nothing left unused.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use extype::{ExtensionType, Field, Loader, Result, Tensor, tree};

use crate::python::peer;
use crate::{Linear, T, same_memory};

fn download(model: &str) -> PathBuf {
    peer("download", model.as_ref()).into()
}

fn report<V: Field>(folder: &Path) -> String {
    Loader::new()
        .load::<V>(folder)
        .err()
        .expect("a report")
        .to_string()
}

/// Counts the tensors that start as Python's of the same key do. It fails on one that differs.
fn agreeing(
    value: &impl Field,
    folder: &Path,
    key_in_file: impl Fn(String) -> String,
) -> Result<usize> {
    let firsts: BTreeMap<String, f32> =
        serde_json::from_str(&peer("print-first-elements", folder)).unwrap();
    let mut count = 0;
    for (key, tensor) in tree::to_named(value)? {
        if let Some(&first) = firsts.get(&key_in_file(key.clone())) {
            assert_eq!(tensor.as_slice::<f32>()?[0], first, "{key}");
            count += 1;
        }
    }
    Ok(count)
}

#[derive(Clone, ExtensionType)]
struct Matrix {
    #[extype(shape = [rows, columns])]
    weight: T,
}

mod resnet {
    use super::*;

    #[derive(Clone, ExtensionType)]
    struct BatchNorm {
        #[extype(shape = [channels])]
        weight: T,
        #[extype(shape = [channels])]
        bias: T,
        #[extype(shape = [channels])]
        running_mean: T,
        #[extype(shape = [channels])]
        running_var: T,
        eps: f32,
    }

    #[derive(Clone, ExtensionType)]
    struct Convolution {
        #[extype(rename = "convolution.weight", shape = [output, input, size, size])]
        kernel: T,
        #[extype(dims(channels = output))]
        normalization: BatchNorm,
    }

    #[derive(Clone, ExtensionType)]
    struct Bottleneck {
        layer: [Convolution; 3],
        shortcut: Option<Convolution>,
    }

    #[derive(Clone, ExtensionType)]
    struct Stage {
        layers: Vec<Bottleneck>,
    }

    #[derive(Clone, ExtensionType)]
    struct ResNet {
        #[extype(rename = "resnet.embedder.embedder")]
        stem: Convolution,
        #[extype(rename = "resnet.encoder.stages")]
        stages: Vec<Stage>,
        #[extype(rename = "classifier.1")]
        classifier: Linear,
    }

    #[test]
    fn resnet_50_without_its_counters() -> Result<()> {
        let folder = download("microsoft/resnet-50");
        let report = report::<ResNet>(&folder);
        let advice = "53 unused keys end in `.num_batches_tracked`, which `ignore(\"**.num_batches_tracked\")`";
        assert!(
            report.contains(advice) && report.contains("`set(\"**.eps\", ..)`"),
            "{report}"
        );

        let model: ResNet = Loader::new()
            .ignore("**.num_batches_tracked")
            .set("**.eps", 1e-5)
            .load(&folder)?;
        assert_eq!(
            model
                .stages
                .iter()
                .map(|stage| stage.layers.len())
                .collect::<Vec<_>>(),
            [3, 4, 6, 3]
        );
        assert_eq!(model.stages[3].layers[2].layer[2].normalization.eps, 1e-5);
        assert_eq!(agreeing(&model, &folder, |key| key)?, 53 * 5 + 2);
        Ok(())
    }
}

mod t5 {
    use super::*;

    #[derive(Clone, ExtensionType)]
    struct Attention {
        q: Matrix,
        k: Matrix,
        v: Matrix,
        o: Matrix,
        relative_attention_bias: Option<Matrix>,
    }

    #[derive(Clone, ExtensionType)]
    enum Operation {
        SelfAttention {
            #[extype(rename = "SelfAttention")]
            attention: Attention,
        },
        CrossAttention {
            #[extype(rename = "EncDecAttention")]
            attention: Attention,
        },
        FeedForward {
            #[extype(rename = "DenseReluDense.wi")]
            up: Matrix,
            #[extype(rename = "DenseReluDense.wo")]
            down: Matrix,
        },
    }

    #[derive(Clone, ExtensionType)]
    struct Layer {
        #[extype(flatten)]
        operation: Operation,
        #[extype(rename = "layer_norm.weight")]
        norm: T,
    }

    #[derive(Clone, ExtensionType)]
    struct Block {
        layer: Vec<Layer>,
    }

    #[derive(Clone, ExtensionType)]
    struct Stack {
        #[extype(dims(rows = vocabulary, columns = hidden))]
        embed_tokens: Matrix,
        block: Vec<Block>,
        #[extype(rename = "final_layer_norm.weight", shape = [hidden])]
        norm: T,
    }

    #[derive(Clone, ExtensionType)]
    struct T5 {
        #[extype(dims(vocabulary, hidden))]
        encoder: Stack,
        #[extype(dims(vocabulary, hidden))]
        decoder: Stack,
        #[extype(dims(rows = vocabulary, columns = hidden))]
        lm_head: Matrix,
    }

    #[test]
    fn t5_small_with_its_tied_embeddings() -> Result<()> {
        let folder = download("google-t5/t5-small");
        let report = report::<T5>(&folder);
        assert!(
            report.contains("3 missing") && report.contains("`tie`"),
            "{report}"
        );

        let loader = Loader::new()
            .tie("encoder.embed_tokens.weight", "shared.weight")
            .tie("decoder.embed_tokens.weight", "shared.weight")
            .tie("lm_head.weight", "shared.weight");
        let model: T5 = loader.load(&folder)?;
        for stack in [&model.encoder, &model.decoder] {
            assert!(
                stack.block.len() == 6
                    && same_memory(&stack.embed_tokens.weight, &model.lm_head.weight)
            );
        }
        assert_eq!(
            agreeing(&model, &folder, |key| key.replace("lm_head", "shared"))?,
            132
        );
        Ok(())
    }
}

mod bert {
    use super::*;

    #[derive(Clone, ExtensionType)]
    struct LayerNorm {
        #[extype(shape = [hidden])]
        weight: T,
        #[extype(shape = [hidden])]
        bias: T,
        eps: f64,
    }

    #[derive(Clone, ExtensionType)]
    struct Output {
        #[extype(dims(output = hidden))]
        dense: Linear,
        #[extype(rename = "LayerNorm", dims(hidden))]
        norm: LayerNorm,
    }

    #[derive(Clone, ExtensionType)]
    struct Layer {
        #[extype(rename = "attention.self", dims(input = hidden))]
        projections: BTreeMap<String, Linear>,
        #[extype(rename = "attention.output", dims(hidden))]
        attention_output: Output,
        #[extype(rename = "intermediate.dense", dims(input = hidden))]
        intermediate: Linear,
        #[extype(dims(hidden))]
        output: Output,
    }

    #[derive(Clone, ExtensionType)]
    struct Embeddings {
        word_embeddings: Matrix,
        position_embeddings: Matrix,
        token_type_embeddings: Matrix,
        #[extype(rename = "LayerNorm")]
        norm: LayerNorm,
    }

    #[derive(Clone, ExtensionType)]
    struct Classifier {
        #[extype(rename = "bert.embeddings")]
        embeddings: Embeddings,
        #[extype(rename = "bert.encoder.layer", dims(hidden))]
        layers: Vec<Layer>,
        #[extype(rename = "bert.pooler.dense", dims(output = hidden))]
        pooler: Linear,
        #[extype(dims(input = hidden))]
        classifier: Linear,
    }

    #[derive(Clone, ExtensionType)]
    struct NewParts {
        classifier: Linear,
    }

    #[test]
    fn bert_base_under_a_new_head() -> Result<()> {
        let folder = download("google-bert/bert-base-uncased");
        let report = report::<Classifier>(&folder);
        for option in [
            "`rename_keys`",
            "`fill_from`",
            "`set(\"**.eps\", ..)`",
            "`ignore(\"cls.**\")`",
        ] {
            assert!(report.contains(option), "{report}");
        }

        let head = |hidden| {
            NewParts::new(Linear::new(
                Tensor::zeros([3, hidden])?,
                Some(Tensor::zeros([3])?),
            )?)
        };
        let loader = Loader::new()
            .rename_keys(|key| Ok(key.replace(".gamma", ".weight").replace(".beta", ".bias")))
            .ignore("cls.**")
            .set("**.eps", 1e-12);
        let model: Classifier = loader.clone().fill_from(&head(768)?).load(&folder)?;
        assert_eq!(
            (model.layers.len(), &model.classifier),
            (12, &head(768)?.classifier)
        );
        let old_key = |key: String| {
            key.replace("Norm.weight", "Norm.gamma")
                .replace("Norm.bias", "Norm.beta")
        };
        assert_eq!(agreeing(&model, &folder, old_key)?, 199);

        let error = loader
            .fill_from(&head(512)?)
            .load::<Classifier>(&folder)
            .err()
            .expect("a wrong width");
        assert!(error.to_string().contains("`hidden` is 768"), "{error}");
        Ok(())
    }
}

#[test]
fn the_fused_attention_of_gpt2_loads_as_three_linear_layers() -> Result<()> {
    #[derive(Clone, ExtensionType)]
    struct Attention {
        q: Linear,
        k: Linear,
        v: Linear,
    }
    let folder = download("openai-community/gpt2");
    let parts = |name| ["q", "k", "v"].map(|part| (format!("h.*.attn.{part}.{name}"), 768));
    let attention: Attention = Loader::new()
        .transpose("h.*.attn.c_attn.weight")
        .split("h.*.attn.c_attn.weight", 0, parts("weight"))
        .split("h.*.attn.c_attn.bias", 0, parts("bias"))
        .prefix("h.3.attn")
        .ignore_unused()
        .load(&folder)?;
    let fused: BTreeMap<String, T> = Loader::new().prefix("h.3.attn.c_attn").load(&folder)?;
    for (index, part) in [attention.q, attention.k, attention.v].iter().enumerate() {
        let (output, input) = (5, 9);
        let column = 768 * index + output;
        assert_eq!(
            part.weight().as_slice()[768 * output + input],
            fused["weight"].as_slice()[3 * 768 * input + column]
        );
        assert_eq!(
            part.bias().as_ref().unwrap().as_slice()[output],
            fused["bias"].as_slice()[column]
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs EXTYPE_PEFT, a Python that has `peft`"]
fn an_adapter_opens_in_peft_and_comes_back() -> Result<()> {
    let key = |part| format!("base_model.model.model.layers.0.self_attn.q_proj.{part}.weight");
    let model = |a: f32, b: f32| {
        let filled = |value, dims| Tensor::from_vec(vec![value; 16], dims).unwrap();
        let tensors = [
            ("base_layer", filled(1., [4, 4])),
            ("lora_A", filled(a, [2, 8])),
            ("lora_B", filled(b, [8, 2])),
        ];
        BTreeMap::from(tensors.map(|(part, tensor)| (key(part), tensor)))
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("adapter_model.safetensors");
    let saver = extype::safetensors::Saver::new()
        .only("**.lora_A.*")
        .only("**.lora_B.*");
    saver.save(&model(0.5, 0.25), &path)?;
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/python/checkpoints/double_adapter.py"
    );
    let mut python = std::process::Command::new(std::env::var_os("EXTYPE_PEFT").unwrap());
    assert!(
        python
            .arg(script)
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        Loader::new().update(&model(0., 0.), folder.path().join("doubled"))?,
        model(1., 0.5)
    );
    Ok(())
}
