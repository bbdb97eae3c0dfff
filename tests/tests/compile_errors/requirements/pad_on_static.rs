use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(pad = 0)]
    width: u32,
}

fn main() {}
