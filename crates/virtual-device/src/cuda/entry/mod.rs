//! The exported functions. The driver and the runtime share one where they take the same arguments.
//!
//! A name may have a form after a slash, for the symbols that the headers turn it into: `v2` for a new
//! version, `ds` and `sz` for a twin whose null stream is the thread's own, and `any` for both the plain name
//! and `_v2`.

macro_rules! export {
    ($name:ident [] $args:tt) => { export!(@ $name "" false $args); };
    ($name:ident [v2] $args:tt) => { export!(@ $name "_v2" false $args); };
    ($name:ident [v3] $args:tt) => { export!(@ $name "_v3" false $args); };
    ($name:ident [v4] $args:tt) => { export!(@ $name "_v4" false $args); };
    ($name:ident [any] $args:tt) => { export!($name [] $args); export!($name [v2] $args); };
    ($name:ident [ds] $args:tt) => { export!($name [] $args); export!(@ $name "_ptds" true $args); };
    ($name:ident [sz] $args:tt) => { export!($name [] $args); export!(@ $name "_ptsz" true $args); };
    ($name:ident [v2ds] $args:tt) => { export!($name [v2] $args); export!(@ $name "_v2_ptds" true $args); };
    ($name:ident [v2sz] $args:tt) => { export!($name [v2] $args); export!(@ $name "_v2_ptsz" true $args); };
    ($name:ident [v3sz] $args:tt) => { export!($name [v3] $args); export!(@ $name "_v3_ptsz" true $args); };
    (@ $name:ident $suffix:literal $per_thread:literal ($($arg:ident: $type:ty),*)) => {
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), $suffix))]
            extern "C" fn entry($($arg: $type),*) -> i32 {
                call(stringify!($name), $per_thread, ($($arg,)*))
            }
        };
    };
}

macro_rules! entry {
    ($needs:ident $device:ident ($($arg:ident: $type:ty),*) $body:expr) => {
        fn call(name: &'static str, per_thread: bool, ($($arg,)*): ($($type,)*)) -> i32 {
            #[allow(unused_variables)]
            $crate::cuda::serve(name, $crate::cuda::Needs::$needs, per_thread, &mut |$device| $body)
        }
    };
}

/// Declares functions that need the same of the caller. Each body is given the device.
macro_rules! entries {
    ($needs:ident, $device:ident: $($($name:ident $(/ $form:ident)?),+ : $args:tt = $body:expr;)*) => {$(
        const _: () = {
            entry!($needs $device $args $body);
            $(export!($name [$($form)?] $args);)+
        };
    )*};
}

mod code;
mod device;
mod lacking;
mod lookup;
mod memory;
mod nodes;
mod registration;
mod stream;
mod tensor_map;
mod texture;
mod transfer;

pub use lookup::refuse_old_runtime;

/// The address of a C string.
fn text(text: &str) -> u64 {
    use std::collections::BTreeSet;
    use std::ffi::CString;

    use warptape_relay::fork::ForkLock;

    static KEPT: ForkLock<BTreeSet<CString>> = ForkLock::new(BTreeSet::new());
    let (text, mut kept) = (CString::new(text).unwrap_or_default(), KEPT.lock());
    kept.insert(text.clone());
    kept.get(&text).map_or(0, |kept| kept.as_ptr() as u64)
}
