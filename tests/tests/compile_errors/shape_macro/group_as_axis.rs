use extype::shape;

fn main() {
    let _ = shape![n @ .., n];
}
