use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(opaque, default)]
    scale: f32,
}

fn main() {}
