fn main() {
    let _ = extype::Tensor::from(vec![[0u8; 4]]);
}
