//! Source that the tests include.

mod declarations;
mod guide;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rustc-check-cfg=cfg(released_manual)");
    guide::write()?;
    declarations::write()
}
