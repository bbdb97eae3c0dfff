mod model {
    #[derive(Clone, extype::ExtensionType)]
    pub struct Image {
        width: u32,
    }
}

fn main() {
    let mut image = model::Image::new(1).unwrap();
    let _ = &mut image.width;
}
