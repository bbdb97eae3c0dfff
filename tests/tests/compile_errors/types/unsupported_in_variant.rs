use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
enum Input {
    File(std::path::PathBuf),
}

fn main() {}
