//! What the source can learn about the device: its version, extensions and features, as macros.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::DeviceTraits;

/// The extensions that the emulator has, separated by spaces.
pub const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_fp64 \
    cl_khr_3d_image_writes cl_khr_image2d_from_buffer \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics \
    cl_khr_subgroups cl_khr_subgroup_extended_types cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative";

/// The optional features of OpenCL C 3.0 that the emulator has, separated by spaces.
pub const FEATURES: &str = "__opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst \
    __opencl_c_atomic_scope_all_devices __opencl_c_atomic_scope_device __opencl_c_fp64 \
    __opencl_c_generic_address_space __opencl_c_int64 __opencl_c_subgroups \
    __opencl_c_work_group_collective_functions __opencl_c_images __opencl_c_3d_image_writes \
    __opencl_c_read_write_images";

pub struct Macros<'a> {
    version: u32,
    extensions: BTreeSet<&'a str>,
    features: BTreeSet<&'a str>,
    images: bool,
}

impl<'a> Macros<'a> {
    /// Those of a recorded device, or else the emulator's.
    pub fn of(device: Option<&'a DeviceTraits>) -> Self {
        let mut features: BTreeSet<_> = FEATURES.split(' ').collect();
        let Some(device) = device else {
            return Self {
                version: 300,
                extensions: EXTENSIONS.split(' ').collect(),
                features,
                images: true,
            };
        };
        let plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let names = device.extensions.split_whitespace().filter(plain);
        let mut extensions: BTreeSet<_> = names.clone().filter(|name| name.starts_with("cl")).collect();
        let listed: BTreeSet<_> = names.filter(|name| name.starts_with("__opencl_c_")).collect();
        if !listed.is_empty() {
            features = listed;
        } else if !extensions.iter().any(|name| name.contains("_subgroup")) {
            features.remove("__opencl_c_subgroups");
        }
        // clang rejects a feature without its extension, and the reverse.
        if !device.images {
            extensions.remove("cl_khr_3d_image_writes");
            features.remove("__opencl_c_read_write_images");
        }
        for (feature, present) in [
            ("__opencl_c_fp64", extensions.contains("cl_khr_fp64")),
            ("__opencl_c_3d_image_writes", extensions.contains("cl_khr_3d_image_writes")),
            ("__opencl_c_images", device.images),
        ] {
            match present {
                true => features.insert(feature),
                false => features.remove(feature),
            };
        }
        Self { version: version(&device.version).unwrap_or(300), extensions, features, images: device.images }
    }

    /// The option that tells clang what the device has. Image types are always allowed, since the header of
    /// clang 14 does not compile without them. Bit-fields still need their pragma.
    pub fn option(&self) -> String {
        let names = self.extensions.iter().chain(&self.features);
        names.fold("-cl-ext=-all,+__opencl_c_images,+__cl_clang_bitfields".to_owned(), |list, name| {
            list + ",+" + name
        })
    }

    /// What follows clang's own header. That header claims extensions for every SPIR device, and clang
    /// defines macros only for the extensions that it knows.
    pub fn corrections(&self, base_header: &str) -> String {
        let mut text = format!("#undef __OPENCL_VERSION__\n#define __OPENCL_VERSION__ {}\n", self.version);
        let define = |text: &mut String, name: &str| {
            let _ = writeln!(text, "#ifndef {name}\n#define {name} 1\n#endif");
        };
        let claimed =
            base_header.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["#define", name, "1"] if name != STEERS_DECLARATIONS => Some(name),
                _ => None,
            });
        let correct = |text: &mut String, prefix: &str, names: &BTreeSet<&str>| {
            for name in claimed.clone().filter(|name| name.starts_with(prefix) && !names.contains(name)) {
                let _ = writeln!(text, "#undef {name}");
            }
            names.iter().for_each(|name| define(text, name));
        };
        correct(&mut text, "cl_", &self.extensions);
        // Before 3.0, no feature is optional.
        text += "#if __OPENCL_C_VERSION__ >= 300\n";
        text += "#undef __opencl_c_images\n";
        correct(&mut text, "__opencl_c_", &self.features);
        text += "#endif\n#undef __IMAGE_SUPPORT__\n";
        if self.images {
            define(&mut text, "__IMAGE_SUPPORT__");
        }
        text
    }
}

/// Named like a feature, but it only steers which built-ins clang declares.
const STEERS_DECLARATIONS: &str = "__opencl_c_named_address_space_builtins";

/// 120 for `OpenCL 1.2 anything`.
fn version(text: &str) -> Option<u32> {
    let (major, minor) = text.split_whitespace().nth(1)?.split_once('.')?;
    Some(u32::from(major.parse::<u8>().ok()?) * 100 + u32::from(minor.parse::<u8>().ok()?) * 10)
}
