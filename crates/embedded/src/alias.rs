//! Writes a shared library that has a name and nothing else: it only needs another, in which the dynamic linker
//! then finds every symbol. So one library can be `libcuda.so.1` and each `libcudart.so`.
//!
//! It also defines a symbol version of its own name, which is what programs ask of the CUDA runtime.

use libc::{PF_R, PF_W, PT_DYNAMIC, PT_GNU_STACK, PT_LOAD};

const HEADER: u64 = 64;
const SEGMENT: u64 = 56;
const SYMBOL: u64 = 24;
/// A version's definition with its one name.
const VERSION: u64 = 28;
const TAGS: u64 = 11;
/// The largest that systems have.
const PAGE: u64 = 1 << 16;

const DYNAMIC: u64 = HEADER + 3 * SEGMENT;
const SYMBOLS: u64 = DYNAMIC + 16 * TAGS;
const HASH: u64 = SYMBOLS + SYMBOL;
const VERSIONS: u64 = HASH + 16;
const SYMBOL_VERSIONS: u64 = VERSIONS + 2 * VERSION;
const STRINGS: u64 = SYMBOL_VERSIONS + 2;

/// `target` is the path of the library that it stands for, and `like` that library's bytes.
pub fn library(name: &str, target: &[u8], like: &[u8]) -> Vec<u8> {
    let strings = [b"\0", name.as_bytes(), b"\0", target, b"\0"].concat();
    let size = STRINGS + strings.len() as u64;
    // Its class, byte order, type and machine.
    let mut bytes = like[..24].to_vec();
    let mut put = |fields: &[(u64, usize)]| {
        fields.iter().for_each(|&(value, size)| bytes.extend(&value.to_le_bytes()[..size]))
    };
    put(&[(0, 8), (HEADER, 8), (0, 8), (0, 4), (HEADER, 2), (SEGMENT, 2), (3, 2), (0, 6)]);
    for (kind, at, size, align) in
        [(PT_LOAD, 0, size, PAGE), (PT_DYNAMIC, DYNAMIC, 16 * TAGS, 8), (PT_GNU_STACK, 0, 0, 16)]
    {
        put(&[
            (kind.into(), 4),
            ((PF_R | PF_W).into(), 4),
            (at, 8),
            (at, 8),
            (at, 8),
            (size, 8),
            (size, 8),
            (align, 8),
        ]);
    }
    // DT_NEEDED, SONAME, HASH, STRTAB, SYMTAB, STRSZ, SYMENT, VERSYM, VERDEF, VERDEFNUM and NULL.
    let tags = [1, 14, 4, 5, 6, 10, 11, 0x6fff_fff0, 0x6fff_fffc, 0x6fff_fffd, 0];
    let values: [u64; TAGS as usize] = [
        name.len() as u64 + 2,
        1,
        HASH,
        STRINGS,
        SYMBOLS,
        strings.len() as u64,
        SYMBOL,
        SYMBOL_VERSIONS,
        VERSIONS,
        2,
        0,
    ];
    tags.into_iter().zip(values).for_each(|(tag, value)| put(&[(tag, 8), (value, 8)]));
    // The null symbol, and a table of one empty bucket.
    put(&[(0, 8), (0, 8), (0, 8), (1, 4), (1, 4), (0, 8)]);
    // The file's own version comes first.
    for (is_base, index, next) in [(1, 1, VERSION), (0, 2, 0)] {
        put(&[
            (1, 2),
            (is_base, 2),
            (index, 2),
            (1, 2),
            (hash(name).into(), 4),
            (20, 4),
            (next, 4),
            (1, 4),
            (0, 4),
        ]);
    }
    put(&[(0, 2)]);
    bytes.extend(strings);
    bytes
}

/// The System V ABI's hash of a name.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash: u32, byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        (hash ^ (hash >> 24 & 0xf0)) & 0x0fff_ffff
    })
}
