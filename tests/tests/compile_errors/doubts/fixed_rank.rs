use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [height, width, 3])]
    pixels: ndarray::Array2<u8>,
}

fn main() {}
