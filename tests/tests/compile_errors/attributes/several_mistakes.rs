use extype::{DynTensor, ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(frozen)]
struct Image {
    #[extype(shape = [.., ..], dtype = f31)]
    pub pixels: DynTensor,
    spec: u8,
}

fn main() {
    // The type is still generated, so this adds no error.
    let _ = Image::new(Tensor::from([1]).into(), 1).map(|image| image.pixels().clone());
}
