//! Prints the IR of the LLVM files that it is given, linked into one module.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let texts = std::env::args().skip(1).map(std::fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let module = warptape_llvm::read(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
    println!("{module}");
    warptape_ir::validate(module)?;
    Ok(())
}
