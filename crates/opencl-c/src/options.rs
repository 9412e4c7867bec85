//! Turns OpenCL's build options into clang's, by an allow-list.
//!
//! Each argument that we make starts with a fixed option and has its value joined on, so no value can be
//! taken for an option or a response file.

use crate::BuildError;

/// Well above real use, and below what the kernel lets a command line hold.
const MAX_BYTES: usize = 120 << 10;

/// Options that permit an optimisation, or ask for what we always give.
const DROPPED: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-g",
    "-O",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
    "-Os",
];

/// How the options start that tune a vendor's compiler.
const VENDORS: &[&str] = &[
    "-cl-nv-",
    "-nv-",
    "-cl-intel-",
    "-ze-",
    "-cl-arm-",
    "-qcom-",
    "-cl-amd-",
    "-fbin-",
    "-fno-bin-",
    "-save-temps",
];

const MATH_MACROS: [&str; 2] = ["-D__FINITE_MATH_ONLY__=1", "-D__FAST_RELAXED_MATH__=1"];

pub fn clang_args(options: &str) -> Result<Vec<String>, BuildError> {
    if options.len() > MAX_BYTES {
        return Err(BuildError::Unsupported(format!("the build options are longer than {MAX_BYTES} bytes")));
    }
    let mut standard = "1.2".to_owned();
    let mut args = Vec::new();
    let mut words = split(options)?.into_iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-w" | "-cl-single-precision-constant" => args.push(word),
            // Only the macros: with the options themselves, clang would fold away tests for NaN.
            "-cl-fast-relaxed-math" | "-cl-finite-math-only" => {
                args.extend(["-U__FINITE_MATH_ONLY__".into(), MATH_MACROS[0].into()]);
                args.extend((word == "-cl-fast-relaxed-math").then(|| MATH_MACROS[1].into()));
            }
            _ if DROPPED.contains(&&word[..]) || VENDORS.iter().any(|start| word.starts_with(start)) => {}
            _ if is_warning(&word) => args.push(word),
            _ => match (word.strip_prefix("-cl-std="), word.split_at_checked(2)) {
                (Some(name), _) => standard = language(name)?,
                (_, Some((flag, joined))) if matches!(flag, "-D" | "-U" | "-I") => {
                    let value = if joined.is_empty() { words.next() } else { Some(joined.to_owned()) };
                    args.push(with_value(flag, &value.unwrap_or_default())?);
                }
                _ => return Err(invalid(format!("unknown build option `{}`", word.escape_debug()))),
            },
        }
    }
    args.push(format!("-cl-std=CL{standard}"));
    Ok(args)
}

/// The allow-listed options that another OpenCL compiler needs to build the same code, one a word.
pub fn device_args(options: &str) -> Result<Vec<String>, BuildError> {
    let words = split(options)?;
    let mut args = clang_args(options)?;
    args.retain(|arg| arg.starts_with("-D") && !MATH_MACROS.contains(&&arg[..]) || arg.starts_with("-I"));
    let tunes = |word: &String| {
        (word.starts_with("-cl-") || word == "-w")
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-=.".contains(&byte))
            && !VENDORS.iter().any(|start| word.starts_with(start))
    };
    args.extend(words.into_iter().filter(tunes));
    Ok(args)
}

fn invalid(message: String) -> BuildError {
    BuildError::Options(message)
}

fn is_warning(word: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-=+#".contains(&byte);
    word.strip_prefix("-W").is_some_and(|name| !name.is_empty() && name.bytes().all(plain))
}

fn language(name: &str) -> Result<String, BuildError> {
    match name.to_ascii_uppercase().strip_prefix("CL") {
        Some(version @ ("1.0" | "1.1" | "1.2" | "2.0" | "3.0")) => Ok(version.to_owned()),
        Some(version) if version.starts_with("C++") => {
            Err(BuildError::Unsupported("cannot emulate C++ for OpenCL".into()))
        }
        _ => Err(invalid(format!(
            "unknown language `-cl-std={}`: use CL1.1, CL1.2, CL2.0 or CL3.0",
            name.escape_debug()
        ))),
    }
}

fn with_value(flag: &str, value: &str) -> Result<String, BuildError> {
    let is_name = value.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$');
    match flag {
        _ if value.contains(['\0', '\n', '\r']) => {
            Err(invalid(format!("the value of `{flag}` has a line break or a NUL in it")))
        }
        "-I" if value.is_empty() => Err(invalid("`-I` needs a directory".into())),
        // clang gives `-I-` and `-I=` meanings of their own.
        "-I" if value.starts_with(['-', '=']) => Ok(format!("-I./{value}")),
        "-D" | "-U" if !is_name => {
            Err(invalid(format!("`{flag}` needs a macro's name, not `{}`", value.escape_debug())))
        }
        _ => Ok(format!("{flag}{value}")),
    }
}

/// Splits at white space. Quotes group words and are dropped, as in a shell, and a backslash makes a quote
/// or a space plain. Single quotes in a macro's value are C's, and stay.
fn split(options: &str) -> Result<Vec<String>, BuildError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut rest = options.trim_start_matches('\u{feff}').trim_end_matches('\0').chars().peekable();
    while let Some(next) = rest.next() {
        let in_value = word.as_ref().is_some_and(|word| word.contains('='));
        match (next, quote) {
            ('\\', _) => {
                let plain = rest.next_if(|&after| after == '"' || after == ' ').unwrap_or('\\');
                word.get_or_insert_default().push(plain);
            }
            (_, Some(open)) if next == open => quote = None,
            ('"' | '\'', None) if next == '"' || !in_value => {
                word.get_or_insert_default();
                quote = Some(next);
            }
            (_, None) if next.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(next),
        }
    }
    if let Some(open) = quote {
        return Err(invalid(format!("a {open} in the build options is never closed")));
    }
    words.extend(word);
    Ok(words)
}
