use extype::ExtensionType;

#[derive(Clone)]
struct Label;

#[derive(Clone, ExtensionType)]
struct Image {
    labels: Vec<Label>,
}

fn main() {}
