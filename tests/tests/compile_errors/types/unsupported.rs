use extype::ExtensionType;

#[derive(Clone)]
struct Label;

#[derive(Clone, ExtensionType)]
struct Image {
    label: Label,
}

fn main() {}
