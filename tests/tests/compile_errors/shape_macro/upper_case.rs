use extype::shape;

fn main() {
    let _ = shape![WIDTH];
}
