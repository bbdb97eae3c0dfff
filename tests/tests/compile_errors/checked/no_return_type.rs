use extype::Tensor;

#[extype::checked]
fn show(#[extype(shape = [n])] ids: &Tensor<i64>) {
    println!("{ids:?}");
}

fn main() {}
