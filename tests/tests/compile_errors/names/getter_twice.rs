use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    width: u32,
    #[extype(getter = width)]
    height: u32,
}

fn main() {}
