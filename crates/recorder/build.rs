fn main() {
    // The library's tables must name its own functions and not the program's, and a loader that is unloaded
    // must not take it along.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic,-z,nodelete");
}
