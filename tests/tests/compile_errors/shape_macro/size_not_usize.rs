use extype::shape;

fn main() {
    let _ = shape![{ 1.5 }];
}
