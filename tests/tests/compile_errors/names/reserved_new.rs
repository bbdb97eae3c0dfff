use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    new: bool,
}

fn main() {}
