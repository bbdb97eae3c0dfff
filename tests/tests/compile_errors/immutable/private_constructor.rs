mod model {
    #[derive(Clone, extype::ExtensionType)]
    #[extype(constructor = from_parts)]
    pub struct Image {
        width: u32,
    }
}

fn main() {
    let _ = model::Image::from_parts(1);
}
