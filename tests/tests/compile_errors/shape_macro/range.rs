fn main() {
    let _ = extype::shape![1..=8];
}
