//! Writes a checkpoint that both Ocelot and any JSON library read: strict JSON, with no `\u` escapes.

use std::io::{self, BufWriter, Write};

use crate::state::Spelled;
use crate::{DeviceMemory, KernelCall, LaunchState, Texture};

const WORDS_IN_LINE: usize = 8;

impl LaunchState {
    /// Writes a checkpoint, which [`Self::read`] gives back without loss. It fails on a string with one of the
    /// control characters that JSON can spell only with `\u`, which Ocelot does not read.
    pub fn write(&self, stream: impl Write) -> io::Result<()> {
        let out = &mut BufWriter::new(stream);
        let (name, device) = (quoted(&self.application)?, quoted(&self.device)?);
        writeln!(out, "{{\n\"application\": {{\"name\": {name}, \"cudaDevice\": {device}}},")?;
        launch(out, &self.launch)?;
        list(out, "modules", &self.modules, |out, (name, module)| {
            write!(out, "\"name\": {}, \"ptx\": {},\n  ", quoted(name)?, quoted(&module.ptx)?)?;
            list(out, "textures", &module.textures, |out, (name, it)| texture(out, name, it))
        })?;
        memory(out, "", &self.before)?;
        memory(out, "post_launch_", &self.after)?;
        writeln!(out, "\n}}")?;
        out.flush()
    }
}

fn launch(out: &mut impl Write, launch: &KernelCall) -> io::Result<()> {
    let (module, kernel) = (quoted(&launch.module)?, quoted(&launch.kernel)?);
    writeln!(out, "\"kernelLaunch\": {{\"module\": {module}, \"kernel\": {kernel},")?;
    writeln!(out, "  \"gridDim\": {:?}, \"blockDim\": {:?},", launch.grid, launch.block)?;
    write!(out, "  \"sharedMemorySize\": {},", launch.dynamic_shared_bytes)?;
    if let Some(bytes) = launch.static_shared_bytes {
        write!(out, " \"staticSharedMemorySize\": {bytes},")?;
    }
    write!(out, "\n  \"parameterMemory\": ")?;
    blob(out, &launch.parameters)?;
    writeln!(out, "}},")
}

fn texture(out: &mut impl Write, name: &str, texture: &Texture) -> io::Result<()> {
    let Texture { data, bits, normalized_coordinates, normalized_values, .. } = texture;
    let (size, modes) =
        (texture.size.map(|it| it.map_or(-1, i64::from)), texture.address_modes.map(Spelled::word));
    let (channel, interpolation) = (texture.channel_type.word(), texture.interpolation.word());
    write!(
        out,
        "\"name\": {}, \"data\": \"{data:#x}\", \"size\": {size:?}, \"bits\": {bits:?}, \"type\": {channel:?},\n  \
         \"normalize\": {normalized_coordinates}, \"normalizedFloat\": {normalized_values}, \
         \"addressMode\": {modes:?}, \"interpolation\": {interpolation:?}",
        quoted(name)?
    )
}

fn memory(out: &mut impl Write, prefix: &str, memory: &DeviceMemory) -> io::Result<()> {
    writeln!(out, ",")?;
    list(out, &format!("{prefix}allocations"), &memory.allocations, |out, (address, bytes)| {
        write!(out, "\"device\": \"{address:#x}\", \"data\": ")?;
        blob(out, bytes)
    })?;
    writeln!(out, ",")?;
    list(out, &format!("{prefix}global_allocations"), &memory.variables, |out, ((module, name), bytes)| {
        write!(out, "\"module\": {}, \"name\": {}, \"data\": ", quoted(module)?, quoted(name)?)?;
        blob(out, bytes)
    })
}

/// A key, and an array of objects.
fn list<W: Write, T>(
    out: &mut W,
    key: &str,
    items: impl IntoIterator<Item = T>,
    members: impl Fn(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "\"{key}\": [")?;
    for (index, item) in items.into_iter().enumerate() {
        write!(out, "{}\n  {{", if index == 0 { "" } else { "," })?;
        members(out, item)?;
        write!(out, "}}")?;
    }
    write!(out, "]")
}

fn blob(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    write!(out, "{{\"bytes\": {}, \"image\": [", bytes.len())?;
    for (index, word) in bytes.chunks(4).enumerate() {
        let mut text = *b", \"0x00000000\"";
        for (digits, byte) in text[5..13].rchunks_mut(2).zip(word) {
            digits.copy_from_slice(
                &[byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]),
            );
        }
        if index % WORDS_IN_LINE == 0 {
            text[1] = b'\n';
        }
        out.write_all(&text[usize::from(index == 0)..])?;
    }
    write!(out, "]}}")
}

fn quoted(text: &str) -> io::Result<String> {
    let mut quoted = String::from('"');
    for char in text.chars() {
        match "\"\\\x08\x0c\n\r\t".chars().zip("\"\\bfnrt".chars()).find(|known| known.0 == char) {
            Some((_, letter)) => quoted.extend(['\\', letter]),
            None if char < ' ' => {
                let why = format!("a checkpoint's strings cannot hold the character {char:?}");
                return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
            }
            None => quoted.push(char),
        }
    }
    Ok(quoted + "\"")
}
