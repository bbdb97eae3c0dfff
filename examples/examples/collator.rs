//! A text collator: sentences of any length become padded batches for a language model.

use extype::{ExtensionType, Pad, Padder, Result, Tensor, batch};

const LONGEST: usize = 6;

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Sample {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    /// The loss skips -100.
    #[extype(shape = [batch @ .., seq], pad = -100)]
    labels: Tensor<i64>,
    /// Text that differs from sample to sample is a tensor too.
    #[extype(shape = [batch @ ..])]
    text: Tensor<String>,
}

/// Each word's length stands in for its id, and the label is the next id.
fn encode(text: &str) -> Result<Sample> {
    let ids: Vec<i64> = text
        .split_whitespace()
        .map(|word| word.len() as i64)
        .collect();
    let labels = ids
        .iter()
        .skip(1)
        .copied()
        .chain([0])
        .take(ids.len())
        .collect();
    let kept = ids.len().min(LONGEST);
    batch::slice_along(
        "seq",
        &Sample::new(ids.into(), labels, Tensor::scalar(text.into()))?,
        0..kept,
    )
}

fn main() -> Result<()> {
    let texts = [
        "shapes are checked early",
        "pad me",
        "this one is too long to be kept whole",
        "fine",
        "the end",
    ];
    let samples = texts.into_iter().map(encode).collect::<Result<Vec<_>>>()?;

    let padder = Padder::new().pad("seq", Pad::right().multiple_of(4));
    let mut restored = Vec::new();
    for collated in batch::batches(&samples, 2).padded(padder) {
        let (batch, padding) = collated?;
        println!("{:?}", batch.text().as_slice());
        println!("labels:\n{}", batch.labels());
        println!(
            "attention mask:\n{}\n",
            padding.mask("ids")?.map(|&counts| u8::from(counts))
        );
        restored.extend(batch::unpad(&batch, &padding)?);
    }
    assert_eq!(restored, samples, "unpadding gives the samples back");
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
