use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Wrapper<T>(T);

fn main() {
    let _ = Wrapper::new(std::path::PathBuf::new());
}
