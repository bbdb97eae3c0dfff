use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
enum Input {
    #[extype(rename = "none")]
    Nothing,
}

fn main() {}
