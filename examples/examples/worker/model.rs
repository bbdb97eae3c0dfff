//! The worker's types, and what it does to a batch.

use extype::{ExtensionType, Result, Tensor};
use ndarray::Axis;

const CHANNELS: usize = 3;
const SIDE: usize = 8;
const REGIONS: usize = 6;
const WIDTH: usize = 4;

const MEAN: [f32; CHANNELS] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; CHANNELS] = [0.229, 0.224, 0.225];

/// A feature vector for each region of an image; `mask` is false for the regions that are padding.
#[derive(Clone, Debug, ExtensionType)]
pub struct Regions {
    #[extype(shape = [batch @ .., {REGIONS}, {WIDTH}])]
    features: Tensor<f32>,
    #[extype(shape = [batch @ .., {REGIONS}])]
    mask: Tensor<bool>,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Photo {
    #[extype(shape = [batch @ ..])]
    id: Tensor<i64>,
    #[extype(shape = [batch @ .., {SIDE}, {SIDE}, {CHANNELS}])]
    image: Tensor<u8>,
    #[extype(dims(batch))]
    regions: Regions,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Prepared {
    #[extype(shape = [batch @ ..])]
    id: Tensor<i64>,
    #[extype(shape = [batch @ .., {SIDE}, {SIDE}, {CHANNELS}])]
    image: Tensor<f32>,
    #[extype(shape = [batch @ .., {WIDTH}])]
    pooled: Tensor<f32>,
}

/// Normalises the images, and averages the features of the real regions. It takes a photo or a batch.
pub fn prepare(photos: &Photo) -> Result<Prepared> {
    let mut image = photos.image().view().mapv(|level| f32::from(level) / 255.0);
    let channels = Axis(image.ndim() - 1);
    for (channel, mut plane) in image.axis_iter_mut(channels).enumerate() {
        plane.mapv_inplace(|level| (level - MEAN[channel]) / DEVIATION[channel]);
    }

    let regions = Axis(photos.id().dims().len());
    let weights = photos
        .regions()
        .mask()
        .view()
        .mapv(f32::from)
        .insert_axis(Axis(regions.index() + 1));
    let sums = (&photos.regions().features().view() * &weights).sum_axis(regions);
    let pooled = sums / weights.sum_axis(regions).mapv(|count| count.max(1.0));

    PreparedFields {
        id: photos.id().clone(),
        image: image.into(),
        pooled: pooled.into(),
    }
    .build()
}

/// A made-up photo, the same for the same `id`.
pub fn photo(id: usize) -> Result<Photo> {
    let levels = (0..SIDE * SIDE * CHANNELS)
        .map(|at| (id * 31 + at * 7) as u8)
        .collect();
    let features = (0..REGIONS * WIDTH)
        .map(|at| (id % 100 + at) as f32)
        .collect();
    let mask = (0..REGIONS)
        .map(|region| region < id % (REGIONS + 1))
        .collect();
    let regions = Regions::new(Tensor::from_vec(features, [REGIONS, WIDTH])?, mask)?;
    Photo::new(
        Tensor::scalar(id as i64),
        Tensor::from_vec(levels, [SIDE, SIDE, CHANNELS])?,
        regions,
    )
}

#[test]
fn a_photo_is_prepared_the_same_in_any_batch() -> Result<()> {
    use extype::testing::{RowCheck, Sampler};

    RowCheck::new().run(&Sampler::new(1).items(4, &extype::Padder::new())?, prepare)
}
