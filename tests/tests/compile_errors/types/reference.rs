use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    source: &'static std::path::Path,
}

fn main() {}
