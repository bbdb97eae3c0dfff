use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    width: U32,
}

fn main() {}
