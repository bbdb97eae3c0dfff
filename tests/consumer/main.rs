//! A user's program: a detector's outputs, filtered, batched, described and saved.
//!
//! `.ci/lanes/install` builds it outside the repository. With the feature `renamed`, the dependency is
//! called `tensors` and nothing is called `extype`.

#[cfg(not(feature = "renamed"))]
use extype as library;
use library::{ExtensionType, Tensor, TypeSpec, batch, infer_spec, safetensors, shape};
#[cfg(feature = "renamed")]
use tensors as library;

#[derive(Clone, Debug, ExtensionType)]
#[cfg_attr(feature = "renamed", extype(crate = tensors))]
struct Detections {
    #[extype(shape = [batch @ .., n, 4])]
    boxes: Tensor<f32>,
    #[extype(shape = [batch @ .., n])]
    scores: Tensor<f32>,
    #[extype(shape = [batch @ .., n], pad = -1)]
    labels: Tensor<i64>,
}

fn detect(found: &[(f32, i64)]) -> library::Result<Detections> {
    let boxes = Tensor::from_rows(found.iter().map(|&(score, _)| [0.0, 0.0, score, score]));
    let (scores, labels): (Vec<_>, Vec<_>) = found.iter().copied().unzip();
    Detections::new(boxes, scores.into(), labels.into())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let all = detect(&[(0.7, 3), (0.1, 5), (0.9, 8)])?;
    assert!(all.with_labels([3].into()).is_err());
    let images = vec![
        batch::gather_along("n", &all, &[2, 0])?,
        detect(&[])?,
        detect(&[(0.5, 1)])?,
    ];

    let (padded, padding) = batch::pad_stack(&images)?;
    assert_eq!(padded.labels(), &Tensor::from([[8, 3], [-1, -1], [1, -1]]));
    assert_eq!(padded.spec().boxes().shape(), &shape![3, 2, 4]);
    assert_eq!(batch::unpad(&padded, &padding)?, images);

    let spec: DetectionsSpec =
        serde_json::from_str(&serde_json::to_string(&infer_spec(&images)?)?)?;
    assert_eq!(
        spec.to_string(),
        "Detections { boxes: f32[n, 4], scores: f32[n], labels: i64[n] }"
    );
    assert_eq!(spec.check(&all)?.get("n"), Some(3));

    safetensors::save(&images, "images.safetensors")?;
    assert_eq!(
        safetensors::load::<Vec<Detections>>("images.safetensors")?,
        images
    );
    Ok(())
}
