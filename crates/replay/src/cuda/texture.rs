//! A recorded texture, as the emulator and as a checkpoint describe it.

use warptape_ocelot::{self as ocelot, AddressMode, ChannelType, Interpolation};
use warptape_ptx::texture::{self, Descriptor, Kind};
use warptape_tape::cuda::{Addressing, Binding, Channel, Texture};

/// `room` is the bytes from its first texel to the end of their allocation. The error ends "a texture ...".
pub fn descriptor(texture: &Texture, room: Option<u64>) -> Result<Descriptor, &'static str> {
    let room = room.ok_or("that is bound to no memory")?;
    let kind = match texture.channel {
        Channel::Unsigned => Kind::Unsigned,
        Channel::Signed => Kind::Signed,
        Channel::Float => Kind::Float,
        Channel::Invalid => return Err("whose channels have no type"),
    };
    let (channels, channel_bits) = match texture.bits {
        [x @ (8 | 16 | 32), 0, 0, 0] => (1, x),
        [x @ (8 | 16 | 32), y, 0, 0] if x == y => (2, x),
        [x @ (8 | 16 | 32), ..] if texture.bits == [x; 4] => (4, x),
        _ => return Err("with channels of these widths"),
    };
    let fitting = |step: u64| u32::try_from(room / step.max(1)).unwrap_or(u32::MAX);
    let texel = u64::from(channels * channel_bits / 8);
    let width = texture.size[0].unwrap_or_else(|| fitting(texel));
    let pitch = texture.pitch.unwrap_or(texel * u64::from(width));
    let height = texture.size[1].unwrap_or_else(|| fitting(pitch));
    let depth = texture.size[2].unwrap_or_else(|| fitting(pitch.saturating_mul(height.into())));
    if texture.linear && texture.addressing.contains(&Addressing::ClampOpenGl) {
        return Err("that is filtered with OpenGL's clamping");
    }
    Ok(Descriptor {
        data: texture.address,
        size: [width, height, depth],
        pitch,
        channels,
        channel_bits,
        kind,
        normalized_values: texture.normalized_values,
        normalized_coordinates: texture.normalized_coordinates,
        linear: texture.linear,
        address_modes: texture.addressing.map(|mode| match mode {
            Addressing::Wrap => texture::AddressMode::Wrap,
            Addressing::Mirror => texture::AddressMode::Mirror,
            Addressing::Border => texture::AddressMode::Border,
            // A mode that was never set is CUDA's default.
            Addressing::Clamp | Addressing::ClampOpenGl | Addressing::ClampToEdge | Addressing::Invalid => {
                texture::AddressMode::Clamp
            }
        }),
        border: texture.border,
    })
}

/// Converts between two enums, both ways.
macro_rules! pair {
    ($there:ident, $back:ident, $ours:ident, $theirs:ident: $($our:ident = $their:ident),*) => {
        fn $there(value: $ours) -> $theirs {
            match value { $($ours::$our => $theirs::$their,)* }
        }

        fn $back(value: $theirs) -> $ours {
            match value { $($theirs::$their => $ours::$our,)* }
        }
    };
}

pair!(channel_type, channel, Channel, ChannelType:
    Unsigned = Unsigned, Signed = Signed, Float = Float, Invalid = Invalid);
pair!(address_mode, addressing, Addressing, AddressMode:
    Wrap = Wrap, Clamp = Clamp, Mirror = Mirror, Border = ClampToBorder, ClampOpenGl = ClampOpenGl,
    ClampToEdge = ClampToEdge, Invalid = Invalid);

pub fn import(binding: Binding, texture: &ocelot::Texture) -> Texture {
    Texture {
        binding,
        address: texture.data,
        size: texture.size,
        pitch: None,
        bits: texture.bits,
        channel: channel(texture.channel_type),
        normalized_coordinates: texture.normalized_coordinates,
        normalized_values: texture.normalized_values,
        addressing: texture.address_modes.map(addressing),
        linear: texture.interpolation == Interpolation::Linear,
        border: [0.0; 4],
    }
}

/// None if a checkpoint has no way to say it.
pub fn export(texture: &Texture) -> Option<ocelot::Texture> {
    let texel = texture.bits.iter().map(|&bits| u64::from(bits)).sum::<u64>() / 8;
    let packed = texture.size[0].map(|width| texel.saturating_mul(width.into()));
    (texture.pitch.is_none_or(|pitch| Some(pitch) == packed) && texture.border == [0.0; 4]).then(|| {
        ocelot::Texture {
            data: texture.address,
            size: texture.size,
            bits: texture.bits,
            channel_type: channel_type(texture.channel),
            normalized_coordinates: texture.normalized_coordinates,
            normalized_values: texture.normalized_values,
            address_modes: texture.addressing.map(address_mode),
            interpolation: if texture.linear { Interpolation::Linear } else { Interpolation::Nearest },
        }
    })
}
