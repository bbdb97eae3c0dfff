use extype::{ExtensionType, TypeSpec};

#[derive(Clone, ExtensionType)]
struct Image(u8);

#[derive(Clone, ExtensionType)]
struct Audio(u8);

fn main() {
    let _ = Image::declared_spec().merge(&Audio::declared_spec());
}
