use extype::ExtensionType;

#[derive(ExtensionType)]
struct Image {
    width: u32,
    height: u32,
}

fn main() {}
