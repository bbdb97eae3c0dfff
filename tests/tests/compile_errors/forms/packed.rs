use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
#[repr(C, packed)]
struct Image {
    width: u32,
}

fn main() {}
