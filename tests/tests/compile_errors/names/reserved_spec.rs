use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    spec: String,
}

fn main() {}
