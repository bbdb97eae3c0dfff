use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
#[extype(validate = check)]
enum Input {
    Nothing,
}

fn main() {}
