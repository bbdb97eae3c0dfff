mod model {
    #[derive(Clone, extype::ExtensionType)]
    #[extype(vis = pub(self))]
    pub struct Image {
        width: u32,
    }
}

fn main() {
    let _ = model::Image::new(1);
}
