use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(len)]
    ids: Vec<u8>,
}

fn main() {}
