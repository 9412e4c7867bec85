//! Includes the shared library that Cargo built for a dependency, so that nothing is compiled twice.
//!
//! For a dependency with `crate-type = ["cdylib", "rlib"]`, Cargo makes both files side by side before it
//! compiles the dependent, and names the rlib on rustc's command line. A macro runs inside rustc, and can read
//! that. This stands in for Cargo's artifact dependencies, which are not stable.

use std::env::consts::DLL_EXTENSION;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use proc_macro::TokenStream;

/// `include_cdylib!(crate_name)` is `(bytes, hash of the bytes)`, a `(&[u8], u64)`. The bytes are empty where
/// Cargo generates no code: under `cargo check`, Clippy and rustdoc.
#[proc_macro]
pub fn include_cdylib(name: TokenStream) -> TokenStream {
    let prefix = format!("{name}=");
    let rlib = std::env::args_os().find_map(|argument| {
        let path = argument.to_str()?.strip_prefix(&prefix)?;
        path.ends_with(".rlib").then(|| path.to_owned())
    });
    let code = match rlib.map(|rlib| Path::new(&rlib).with_extension(DLL_EXTENSION)) {
        None => "(&[], 0)".to_owned(),
        Some(path) => match std::fs::read(&path) {
            Ok(bytes) => {
                let mut hasher = DefaultHasher::new();
                hasher.write(&bytes);
                format!("(include_bytes!({path:?}), {})", hasher.finish())
            }
            Err(error) => format!("compile_error!({:?})", format!("cannot read {}: {error}", path.display())),
        },
    };
    code.parse().expect("the code above is valid")
}
