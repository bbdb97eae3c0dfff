use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Tokens {
    #[extype(len = [batch])]
    ids: Vec<u8>,
}

fn main() {}
