use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(opaque, shape = [3])]
    size: u8,
}

fn main() {}
