use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    merge: bool,
}

fn main() {}
