use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(rename = "height")]
    width: u32,
    height: u32,
}

fn main() {}
