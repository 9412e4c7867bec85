//! The hooks on OpenCL's functions. A hook describes its call, forwards it, and notes what came of it.
//!
//! The functions that are not hooked change nothing that the stream describes: sharing with Direct3D, and
//! queries about OpenGL objects.

use std::ffi::c_void;

/// Any OpenCL object.
type Handle = *mut c_void;

/// Calls the platform, past our hooks. The caller answers for the arguments.
macro_rules! next {
    ($name:ident($($arg:expr),* $(,)?)) => {
        match $crate::opencl::entry::next().$name {
            Some(function) => function($($arg),*),
            None => $crate::opencl::hook::Returned::MISSING,
        }
    };
}

/// Declares hooks. Each is given a [`hook::Hook`], and its arguments by name; a parameter after a semicolon is
/// an `errcode_ret`. Each is also exported, for when the library is preloaded.
macro_rules! hooks {
    ($($name:ident($($arg:ident: $type:ty),* $(; $error:ident)?) -> $result:ty = |$hook:ident| $body:expr;)*) => {
        pub fn install(table: &mut $crate::opencl::entry::Table) {$({
            #[allow(non_snake_case)]
            unsafe extern "C" fn $name($($arg: $type,)* $($error: *mut i32)?) -> $result {
                let given = true $(&& !$error.is_null())?;
                let $hook = $crate::opencl::hook::Hook::new(stringify!($name), given, move || {
                    $(let mut own = 0; let $error = if $error.is_null() { &raw mut own } else { $error };)?
                    // SAFETY: these are the program's own arguments.
                    unsafe {
                        let result: $result = next!($name($($arg,)* $($error)?));
                        (result, None $(.or(Some(*$error)))?.unwrap_or($crate::opencl::hook::Returned::code(result)))
                    }
                });
                $body
            }
            table.$name = table.$name.and(Some($name));
        })*}

        /// Fills in a loader's own functions.
        pub fn look_up(table: &mut $crate::opencl::entry::Table, library: Handle) {$(
            // SAFETY: the library is open, and a function of this name has this type.
            table.$name = unsafe { $crate::opencl::entry::symbol(library, concat!(stringify!($name), "\0")) };
        )*}

        #[cfg(test)]
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];

        const _: () = {$(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($arg: $type,)* $($error: *mut i32)?) -> $result {
                match $crate::opencl::entry::preloaded().$name {
                    // SAFETY: these are the program's own arguments.
                    Some(function) => unsafe { function($($arg,)* $($error)?) },
                    None => {
                        // SAFETY: the program gave the pointer for this.
                        $(if let Some(error) = unsafe { $error.as_mut() } { *error = opencl_sys::CL_INVALID_OPERATION; })?
                        $crate::opencl::hook::Returned::MISSING
                    }
                }
            }
        )*};
    };
}

mod ask;
mod context;
mod deferred;
mod entry;
mod event;
mod hook;
mod kernel;
mod launch;
mod memory;
mod objects;
mod plan;
mod program;
mod query;
mod snapshot;
mod transfer;

macro_rules! gather {
    ($($module:ident),*) => {
        fn install(table: &mut entry::Table) {
            $($module::install(table);)*
        }

        fn look_up(table: &mut entry::Table, library: Handle) {
            $($module::look_up(table, library);)*
        }

        #[test]
        fn every_hook_can_be_switched_and_every_switch_has_a_hook() {
            use std::collections::BTreeSet;
            let hooked: BTreeSet<_> = [$($module::NAMES),*].concat().into_iter().collect();
            assert_eq!(hooked, warptape_calls::opencl::functions().collect());
        }
    };
}

gather!(context, event, kernel, launch, memory, program, query, transfer);
