use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
#[extype(constructor = make)]
struct Image {
    make: String,
}

fn main() {}
