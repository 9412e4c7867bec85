//! Probes for texture fetches: each way to address texels, and each format of them.

use serde::Serialize;
use warptape_ir::Type;

use crate::Probe;
use crate::operands::Shape;
use crate::tolerance::Tolerance;

#[derive(Clone, Serialize)]
pub struct Texture {
    /// A dimension that it does not have is 0.
    pub size: [u32; 3],
    /// Whether it lies over plain memory, rather than an array.
    pub is_buffer: bool,
    pub format: &'static str,
    pub channels: u32,
    pub normalized_values: bool,
    pub normalized_coordinates: bool,
    pub linear: bool,
    pub address_mode: &'static str,
    pub border: [f32; 4],
    pub texels: Vec<u8>,
}

const SIZES: [[u32; 3]; 3] = [[13, 0, 0], [8, 5, 0], [6, 4, 3]];

pub fn probes() -> Vec<Probe> {
    let plain = Texture {
        size: SIZES[1],
        is_buffer: false,
        format: "f32",
        channels: 1,
        normalized_values: false,
        normalized_coordinates: false,
        linear: false,
        address_mode: "clamp",
        border: [0.0; 4],
        texels: Vec::new(),
    };
    let mut probes = Vec::new();
    for (size, address_mode) in
        SIZES.into_iter().flat_map(|size| ["wrap", "clamp", "mirror", "border"].map(|mode| (size, mode)))
    {
        for (normalized_coordinates, linear) in [(false, false), (false, true), (true, false), (true, true)] {
            let border = [0.25, 0.5, 0.75, 1.0];
            let texture =
                Texture { size, address_mode, normalized_coordinates, linear, border, ..plain.clone() };
            if size == SIZES[1] && !linear {
                probes.push(probe("tld4.g", Texture { channels: 2, ..texture.clone() }));
            }
            probes.push(probe("tex", texture));
        }
    }
    for (format, channels) in ["u8", "s8", "u16", "s16", "u32", "s32", "f16", "f32"]
        .into_iter()
        .flat_map(|format| [1, 2, 4].map(|channels| (format, channels)))
    {
        let can_normalize = !format.starts_with('f') && !format.ends_with("32");
        for normalized_values in [false].into_iter().chain(can_normalize.then_some(true)) {
            let texture =
                Texture { format, channels, normalized_values, address_mode: "border", ..plain.clone() };
            probes.push(probe(
                "tex.s32",
                Texture { is_buffer: true, size: SIZES[0], address_mode: "clamp", ..texture.clone() },
            ));
            if channels == 1 && (normalized_values || format == "f16") {
                probes.push(probe("tex", Texture { linear: true, ..texture.clone() }));
            }
            probes.push(probe("tex", texture));
        }
    }
    // How finely a normalised coordinate is read.
    let rows = [100, 8191, 8193, 65_535, 65_537, 131_000].map(|width| [width, 0, 0]);
    for size in rows.into_iter().chain([[8192, 3, 0], [9000, 7, 0], [11, 9000, 0], [9001, 3, 3]]) {
        let texture = Texture { size, format: "u8", normalized_coordinates: true, ..plain.clone() };
        probes.push(probe("tex", texture));
    }
    for (size, address_mode) in [(SIZES[1], "clamp"), (SIZES[1], "border"), (SIZES[2], "clamp")] {
        probes.push(probe("tex.s32", Texture { size, address_mode, ..plain.clone() }));
    }
    probes
}

impl Texture {
    pub fn channel_bits(&self) -> u32 {
        self.format[1..].parse().unwrap_or(0)
    }

    /// Floats lie between -1 and 1, like normalised integers.
    fn fill(&mut self) {
        let mut random = fastrand::Rng::with_seed(2);
        for index in 0..self.size.iter().map(|&size| size.max(1)).product::<u32>() * self.channels {
            let bits = match self.format {
                "f32" => (random.f32() * 2.0 - 1.0).to_bits(),
                "f16" => random.u32(0x2000..0x3c00) | random.u32(..2) << 15,
                _ if index == 0 => 1 << (self.channel_bits() - 1),
                _ => random.u32(..),
            };
            self.texels.extend(&bits.to_le_bytes()[..self.channel_bits() as usize / 8]);
        }
    }
}

/// `opcode` ends in `.s32` for whole coordinates.
fn probe(opcode: &str, mut texture: Texture) -> Probe {
    texture.fill();
    let Texture { format, channels, address_mode, normalized_coordinates: normalized, .. } = texture;
    let sizes = texture.size.into_iter().filter(|&size| size > 0);
    let mut inputs: Vec<_> = sizes.map(|size| Shape::Coordinate { size, normalized }).collect();
    let (opcode, coordinate_type) =
        opcode.strip_suffix(".s32").map_or((opcode, "f32"), |opcode| (opcode, "s32"));
    if coordinate_type == "s32" {
        inputs.fill(Shape::Within(20));
    }
    let coordinates = ["<0>", "<0>, <1>", "<0>, <1>, <2>, <2>"][inputs.len() - 1];
    let class = if texture.normalized_values { "f" } else { &format[..1] };
    let instruction = format!("{opcode}.{}d.v4.{class}32.{coordinate_type}", inputs.len());
    let (results, count) = if texture.linear {
        ("<=0>, %out32_1, %out32_2, %out32_3", 1)
    } else {
        ("<=0>, <=1>, <=2>, <=3>", 4)
    };
    let code = format!("{instruction} {{{results}}}, [%texture, {{{coordinates}}}];");

    let flags = [
        (texture.normalized_values, ",unit"),
        (normalized, ",normalized"),
        (texture.linear, ",linear"),
        (texture.border != [0.0; 4], ",tinted"),
    ];
    let mut name = format!("{instruction}/{},{format}x{channels},{address_mode}", texture.size[0]);
    name.extend(flags.iter().filter(|flag| flag.0).map(|flag| flag.1));
    // A line is blended with the border above it.
    let dimensions = inputs.len().max(1 + usize::from(address_mode == "border"));
    let tolerance = texture.linear.then(|| Tolerance::of_filter(dimensions));
    Probe {
        texture: Some(texture),
        tolerance,
        ..Probe::new(name, &inputs, &[Type::F32; 4][..count], 512, &code)
    }
}
