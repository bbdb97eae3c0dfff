mod model {
    #[derive(Clone, extype::ExtensionType)]
    #[extype(constructor = from_parts)]
    pub struct Image {
        width: u32,
    }
}

fn widen(image: &model::Image) {
    let _ = image.with_width(2);
}

fn main() {}
