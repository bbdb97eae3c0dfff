//! Each upgrade step of CHANGELOG.md leaves stored data opening.
//!
//! The releases in the files' names wrote them, from these types without the attributes that are marked as added.

use std::path::PathBuf;

use extype::arrow::Reader;
use extype::{ExtensionType, Field, Result, Tensor, TypeSpec, json, safetensors};

use crate::types::read;

const RELEASES: [&str; 2] = ["bdac3b6", "46e49c2"];

fn stored(name: &str, release: &str, extension: &str) -> PathBuf {
    format!(
        "{}/fixtures/upgrades/{name}-{release}.{extension}",
        env!("CARGO_MANIFEST_DIR")
    )
    .into()
}

fn only_batch<T: Field>(path: PathBuf) -> Result<T> {
    Reader::open(path)?.batches()?.next().unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Labels {
    #[extype(shape = [batch @ ..])]
    class: Tensor<i64>,
}

/// Added: both `dims`, the braces around `heads`, and `shared`.
#[derive(Clone, Debug, ExtensionType)]
struct Example {
    #[extype(dims(batch))]
    tokens: Tokens,
    #[extype(dims(batch))]
    labels: Labels,
    #[extype(shape = [batch @ .., {self.heads}])]
    bias: Tensor<i64>,
    heads: usize,
    #[extype(shared)]
    classes: Vec<String>,
}

#[test]
fn ties_own_sizes_and_shared_lists_may_be_added() -> Result<()> {
    let (tokens, labels) = (
        Tokens::new([[1, 2], [3, 4]].into())?,
        Labels::new([0, 1].into())?,
    );
    let example = Example::new(
        tokens,
        labels,
        [[5], [6]].into(),
        1,
        vec!["no".into(), "yes".into()],
    )?;
    for release in RELEASES {
        assert_eq!(
            safetensors::load::<Example>(stored("example", release, "safetensors"))?,
            example
        );
        assert_eq!(
            only_batch::<Example>(stored("example", release, "parquet"))?,
            example
        );
        let text = std::fs::read_to_string(stored("example-spec", release, "json"))?;
        assert!(
            serde_json::from_str::<ExampleSpec>(&text)
                .unwrap()
                .accepts(&example)
        );
    }
    assert_eq!(
        json::from_slice::<Example>(&std::fs::read(stored("example", "46e49c2", "json"))?)?,
        example
    );
    Ok(())
}

#[test]
fn rows_that_were_axis_0_may_be_declared() -> Result<()> {
    /// Added: `rows`.
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = b)]
    struct Plain {
        #[extype(shape = [b, seq])]
        ids: Tensor<i64>,
    }

    for release in RELEASES {
        assert_eq!(
            only_batch::<Plain>(stored("plain", release, "parquet"))?.ids(),
            &Tensor::from([[1, 2], [3, 4]])
        );
    }
    Ok(())
}

#[test]
fn a_list_whose_len_is_now_known_to_be_the_rows_opens_unchanged() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Crops {
        #[extype(dims(batch))]
        labels: Labels,
        #[extype(len = batch, shape = [_])]
        crops: Vec<Tensor<i64>>,
    }

    let item = Crops::new(Labels::new(Tensor::scalar(1))?, vec![[7, 8].into()])?;
    assert_eq!(
        read::<Crops>(stored("crops", "46e49c2", "parquet"))?,
        [item]
    );
    Ok(())
}
