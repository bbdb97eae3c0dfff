//! Source that the tests include. `EXTYPE_DECLARATIONS` sets how many random declarations there are of each kind.

mod declarations;
mod guide;
mod satisfiable;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rustc-check-cfg=cfg(released_manual)");
    println!("cargo::rerun-if-env-changed=EXTYPE_DECLARATIONS");
    let count = std::env::var("EXTYPE_DECLARATIONS").map_or(Ok(24), |count| count.parse())?;
    guide::write()?;
    declarations::write(count)?;
    satisfiable::write(count)
}
