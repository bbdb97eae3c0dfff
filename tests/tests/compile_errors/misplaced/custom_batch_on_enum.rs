use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
#[extype(custom_batch)]
enum Input {
    Nothing,
}

fn main() {}
