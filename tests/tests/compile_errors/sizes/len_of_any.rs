use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(len = _)]
    ids: Vec<u8>,
}

fn main() {}
