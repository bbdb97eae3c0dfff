use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(default = "wide")]
    width: u32,
}

fn main() {}
