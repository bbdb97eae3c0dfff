use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    alpha: f32,
    with_alpha: bool,
}

fn main() {}
