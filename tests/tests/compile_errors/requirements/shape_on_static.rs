use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image {
    #[extype(shape = [3])]
    label: String,
}

fn main() {}
