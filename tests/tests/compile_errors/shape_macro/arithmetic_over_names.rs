use extype::shape;

fn main() {
    let _ = shape![2 * n];
}
