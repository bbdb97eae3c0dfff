use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Image<'a> {
    label: &'a str,
}

#[derive(Clone, ExtensionType)]
struct Holder(Image<'static>);

fn main() {}
