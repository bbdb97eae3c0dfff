//! Source that the tests include.

mod declarations;
mod guide;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    guide::write()?;
    declarations::write()
}
