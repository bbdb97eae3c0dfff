mod model {
    #[derive(Clone, extype::ExtensionType)]
    pub struct Image {
        width: u32,
    }
}

fn main() {
    let _ = model::Image { width: 1 };
}
