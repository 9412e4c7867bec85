//! Declares things once, for Rust and for the C header. Rust's types are given their C names, so that the header
//! needs only the spelling of each.

/// The C declaration of `name` with a type as Rust spells it.
pub fn declaration(ty: &str, name: &str) -> String {
    let ty = ty.trim();
    let pointer = |kind: &str| ty.strip_prefix('*')?.trim_start().strip_prefix(kind);
    if let Some(to) = pointer("const") {
        return format!("const {}", declaration(to, &format!("*{name}")));
    } else if let Some(to) = pointer("mut") {
        return declaration(to, &format!("*{name}"));
    } else if let Some((of, count)) = ty.strip_prefix('[').and_then(|rest| rest.split_once(';')) {
        return declaration(of, &format!("{name}[{}", count.trim()));
    }
    let ty = match ty {
        "" | "c_void" => "void",
        "c_char" => "char",
        "u32" => "uint32_t",
        "u64" => "uint64_t",
        "i64" => "int64_t",
        "f64" => "double",
        "usize" => "size_t",
        other => other,
    };
    format!("{ty} {name}")
}

/// A pointer to a function. Each parameter is a type and a name.
pub fn function(name: &str, params: &[(&str, &str)], returns: &str) -> String {
    let params: Vec<_> = params.iter().map(|(ty, name)| declaration(ty, name)).collect();
    declaration(returns, &format!("(*{name})({})", params.join(", ")))
}

pub fn comment(indent: &str, lines: &[&str]) -> String {
    lines.iter().map(|line| format!("{indent}//{line}\n")).collect()
}

/// Defines the structs, `STRUCT_NAMES`, and `structs()`, which gives their C.
macro_rules! structs {
    ($($(#[doc = $doc:literal])* struct $name:ident { $($(#[doc = $about:literal])* $field:ident: $ty:ty,)* })*) => {
        $(
            $(#[doc = $doc])*
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name { $(pub $field: $ty,)* }
        )*

        pub const STRUCT_NAMES: &[&str] = &[$(stringify!($name)),*];

        pub fn structs() -> String {
            let mut text = String::new();
            $(
                text += &format!("\n{}struct {} {{\n", comment("", &[$($doc),*]), stringify!($name));
                $(
                    text += &comment("    ", &[$($about),*]);
                    text += &format!("    {};\n", declaration(stringify!($ty), stringify!($field)));
                )*
                text += "};\n";
            )*
            text
        }
    };
}

/// Defines the types of callbacks, and `callbacks()`, which gives their C.
macro_rules! callbacks {
    ($(fn $name:ident($($param:ident: $ty:ty),* $(,)?);)*) => {
        $(pub type $name = Option<unsafe extern "C" fn($($param: $ty),*)>;)*

        pub fn callbacks() -> String {
            [$(function(stringify!($name), &[$((stringify!($ty), stringify!($param))),*], "")),*]
                .map(|callback| format!("typedef {callback};\n"))
                .concat()
        }
    };
}

/// Defines `wt_api`, its one value `API`, and `table()`, which gives its C. Each function takes a state first. Its body
/// has the frame that the state stands for, and may fail with `?`, which makes it return zero.
macro_rules! table {
    ($frame:ident; $($(#[doc = $doc:literal])* fn $name:ident($($param:ident: $ty:ty),* $(,)?) $(-> $returns:ty)? $body:block)*) => {
        #[repr(C)]
        pub struct wt_api { $($name: unsafe extern "C" fn(*mut wt_state, $($ty),*) $(-> $returns)?,)* }

        pub static API: wt_api = wt_api { $($name: {
            unsafe extern "C" fn entry(state: *mut wt_state, $($param: $ty),*) $(-> $returns)? {
                Frame::enter(state, stringify!($name), |$frame| {
                    let value = $body;
                    Ok(value)
                })
            }
            entry
        },)* };

        pub fn table() -> String {
            let mut text = String::new();
            $(
                let params = [("*mut wt_state", "state"), $((stringify!($ty), stringify!($param))),*];
                text += &comment("    ", &[$($doc),*]);
                text += &format!("    {};\n", function(stringify!($name), &params, stringify!($($returns)?)));
            )*
            text
        }
    };
}

pub(crate) use {callbacks, structs, table};
