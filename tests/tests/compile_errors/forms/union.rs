use extype::ExtensionType;

#[derive(Clone, Copy, ExtensionType)]
union Bits {
    float: f32,
    integer: u32,
}

#[derive(Clone, ExtensionType)]
struct Holder(Bits);

fn main() {}
