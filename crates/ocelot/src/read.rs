//! Reads a checkpoint, in any of the ways that Ocelot has written one.

use std::collections::BTreeMap;
use std::io::Read;

use crate::state::Spelled;
use crate::syntax::{Place, Result, Scanner};
use crate::{AddressMode, ChannelType, Interpolation, KernelCall, LaunchState, Module, Texture};

impl LaunchState {
    /// Reads a checkpoint to the end of the stream. It need not be one that can be run.
    pub fn read(stream: impl Read) -> Result<Self> {
        let keys = [
            "kernelLaunch",
            "modules",
            "allocations",
            "global_allocations?",
            "post_launch_allocations?",
            "post_launch_global_allocations?",
            "application?",
        ];
        let (mut scanner, mut state) = (Scanner::new(stream)?, Self::default());
        scanner.object(&keys, |scanner, key| match key {
            "kernelLaunch" => scanner.launch(&mut state.launch),
            "modules" => scanner.modules(&mut state.modules),
            "allocations" => scanner.allocations(&mut state.before.allocations),
            "global_allocations" => scanner.variables(&mut state.before.variables),
            "post_launch_allocations" => scanner.allocations(&mut state.after.allocations),
            "post_launch_global_allocations" => scanner.variables(&mut state.after.variables),
            _ => scanner.object(&["name?", "cudaDevice?"], |scanner, key| {
                *if key == "name" { &mut state.application } else { &mut state.device } = scanner.string()?;
                Ok(())
            }),
        })?;
        scanner.end().map(|()| state)
    }
}

impl<R: Read> Scanner<R> {
    fn launch(&mut self, launch: &mut KernelCall) -> Result<()> {
        let keys = [
            "module",
            "kernel",
            "gridDim",
            "blockDim",
            "parameterMemory",
            "sharedMemorySize?",
            "staticSharedMemorySize?",
        ];
        self.object(&keys, |scanner, key| {
            match key {
                "module" => launch.module = scanner.string()?,
                "kernel" => launch.kernel = scanner.string()?,
                "gridDim" => launch.grid = scanner.tuple(Self::count)?,
                "blockDim" => launch.block = scanner.tuple(Self::count)?,
                "parameterMemory" => launch.parameters = scanner.blob()?,
                "sharedMemorySize" => launch.dynamic_shared_bytes = scanner.size()?,
                _ => launch.static_shared_bytes = Some(scanner.size()?),
            }
            Ok(())
        })
    }

    fn modules(&mut self, modules: &mut BTreeMap<String, Module>) -> Result<()> {
        self.array(|scanner| {
            let (place, mut name, mut module) = (scanner.place()?, String::new(), Module::default());
            scanner.object(&["name", "ptx", "textures?"], |scanner, key| {
                match key {
                    "name" => name = scanner.string()?,
                    "ptx" => module.ptx = scanner.string()?,
                    _ => scanner.array(|scanner| scanner.texture(&mut module.textures))?,
                }
                Ok(())
            })?;
            add(modules, name, module, place, "module")
        })
    }

    fn texture(&mut self, textures: &mut BTreeMap<String, Texture>) -> Result<()> {
        let keys = [
            "name",
            "data",
            "size",
            "bits",
            "type",
            "addressMode",
            "interpolation",
            "normalize?",
            "normalizedFloat?",
        ];
        let (place, mut name) = (self.place()?, String::new());
        let mut texture = Texture {
            data: 0,
            size: [None; 3],
            bits: [0; 4],
            channel_type: ChannelType::Invalid,
            normalized_coordinates: false,
            normalized_values: false,
            address_modes: [AddressMode::Invalid; 3],
            interpolation: Interpolation::Nearest,
        };
        let length = |scanner: &mut Self| {
            let parse = |text: &str, _| if text == "-1" { Some(None) } else { text.parse().ok().map(Some) };
            scanner.value("a number of texels or -1", parse)
        };
        self.object(&keys, |scanner, key| {
            match key {
                "name" => name = scanner.string()?,
                "data" => texture.data = scanner.address()?,
                "size" => texture.size = scanner.tuple(length)?,
                "bits" => texture.bits = scanner.tuple(Self::count)?,
                "type" => texture.channel_type = scanner.word()?,
                "addressMode" => texture.address_modes = scanner.tuple(Self::word)?,
                "interpolation" => texture.interpolation = scanner.word()?,
                "normalize" => texture.normalized_coordinates = scanner.word()?,
                _ => texture.normalized_values = scanner.word()?,
            }
            Ok(())
        })?;
        add(textures, name, texture, place, "texture")
    }

    fn allocations(&mut self, all: &mut BTreeMap<u64, Vec<u8>>) -> Result<()> {
        self.array(|scanner| {
            let (place, mut address, mut bytes) = (scanner.place()?, 0, Vec::new());
            scanner.object(&["device", "data"], |scanner, key| {
                match key {
                    "device" => address = scanner.address()?,
                    _ => bytes = scanner.blob()?,
                }
                Ok(())
            })?;
            add(all, address, bytes, place, "allocation")
        })
    }

    fn variables(&mut self, all: &mut BTreeMap<(String, String), Vec<u8>>) -> Result<()> {
        self.array(|scanner| {
            let (place, mut name, mut bytes) = (scanner.place()?, <(String, String)>::default(), Vec::new());
            scanner.object(&["module", "name", "data"], |scanner, key| {
                match key {
                    "module" => name.0 = scanner.string()?,
                    "name" => name.1 = scanner.string()?,
                    _ => bytes = scanner.blob()?,
                }
                Ok(())
            })?;
            add(all, name, bytes, place, "variable")
        })
    }

    fn blob(&mut self) -> Result<Vec<u8>> {
        // Ocelot reads a bare word as a signed `int`, and writes it as an unsigned one.
        let word = |text: &str, quoted: bool| match quoted {
            true => u32::try_from(hexadecimal(text)?).ok(),
            false => text.parse().ok().or_else(|| text.parse().ok().map(i32::cast_unsigned)),
        };
        let (place, mut size, mut bytes) = (self.place()?, 0, Vec::new());
        self.object(&["bytes", "image"], |scanner, key| match key {
            "bytes" => scanner.size().map(|claimed| size = claimed),
            _ => scanner.array(|scanner| {
                let word = scanner.value("a 32-bit word, decimal or quoted in hexadecimal", word)?;
                bytes.try_reserve(4).map_err(|_| place.broken("there is no memory for this image"))?;
                bytes.extend(word.to_le_bytes());
                Ok(())
            }),
        })?;
        let (has, needs) = (bytes.len() as u64 / 4, size.div_ceil(4));
        if has != needs {
            return Err(place.broken(format!("{size} bytes take {needs} words, and the image has {has}")));
        }
        bytes.truncate(size as usize);
        Ok(bytes)
    }

    fn tuple<T, const N: usize>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<[T; N]> {
        let (place, mut items) = (self.place()?, Vec::new());
        let wrong = || place.broken(format!("expected a list of {N}"));
        self.array(
            |scanner| if items.len() < N { item(scanner).map(|it| items.push(it)) } else { Err(wrong()) },
        )?;
        items.try_into().map_err(|_| wrong())
    }

    /// `parse` is told whether the text was in quotes.
    fn value<T>(&mut self, what: &str, parse: impl Fn(&str, bool) -> Option<T>) -> Result<T> {
        let place = self.place()?;
        let (text, quoted) = self.atom(what)?;
        str::from_utf8(text).ok().and_then(|text| parse(text, quoted)).ok_or_else(|| {
            let shown = String::from_utf8_lossy(&text[..text.len().min(40)]);
            place.broken(format!("expected {what}, but found {shown:?}"))
        })
    }

    fn string(&mut self) -> Result<String> {
        self.value("a string of UTF-8", |text, _| Some(text.to_owned()))
    }

    fn count(&mut self) -> Result<u32> {
        self.value("a number from 0 to 4294967295", |text, _| text.parse().ok())
    }

    fn size(&mut self) -> Result<u64> {
        self.value("a number of bytes", |text, _| text.parse().ok())
    }

    fn address(&mut self) -> Result<u64> {
        self.value("an address, quoted in hexadecimal", |text, quoted| hexadecimal(text).filter(|_| quoted))
    }

    fn word<T: Spelled>(&mut self) -> Result<T> {
        let words: Vec<_> = T::WORDS.iter().map(|known| known.1).collect();
        let find = |text: &str, _| T::WORDS.iter().find(|known| known.1.eq_ignore_ascii_case(text));
        Ok(self.value(&format!("one of {}", words.join(", ")), find)?.0)
    }
}

impl Spelled for bool {
    const WORDS: &[(Self, &str)] = &[(true, "true"), (false, "false")];
}

fn hexadecimal(text: &str) -> Option<u64> {
    let text = text.trim();
    u64::from_str_radix(text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text), 16).ok()
}

fn add<K: Ord, V>(all: &mut BTreeMap<K, V>, key: K, value: V, place: Place, noun: &str) -> Result<()> {
    all.insert(key, value).map_or(Ok(()), |_| Err(place.broken(format!("this {noun} is listed twice"))))
}
