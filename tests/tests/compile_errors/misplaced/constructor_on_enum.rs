use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
#[extype(constructor = make)]
enum Input {
    Nothing,
}

fn main() {}
