use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(len = 3)]
    ids: [u8; 3],
}

fn main() {}
