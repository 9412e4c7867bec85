use warptape_ptx::Ptx;
use warptape_ptx::fatbin::{self, Error, ptx_of};

use crate::nvcc;

/// Long enough to be compressed.
fn kernel() -> String {
    format!(
        ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k()\n{{\n{}}}\n",
        "membar.gl;\n".repeat(200)
    )
}

fn image(options: &[&str]) -> Option<Vec<u8>> {
    nvcc("k.ptx", &kernel(), options)
}

fn holds_the_kernel(image: &[u8]) -> bool {
    Ptx::parse("", &ptx_of(image).unwrap()).unwrap().kernel("k").is_some()
}

/// Any cut is noticed, and no changed byte is more than an error.
fn damage(image: &[u8]) {
    (4..image.len())
        .step_by(7)
        .for_each(|length| assert!(ptx_of(&image[..length]).is_err() || length > image.len() / 2));
    for (at, byte) in (0..image.len()).flat_map(|at| [(at, 0), (at, 0xff)]) {
        let mut image = image.to_vec();
        image[at] = byte;
        _ = ptx_of(&image);
    }
    let share =
        warptape_fuzz::run("fatbin", 300, |random| ptx_of(&warptape_fuzz::damaged(image, random)).is_ok());
    assert!(share < 1.0);
}

#[test]
fn ptx_is_found_however_it_is_packed() {
    let mut flags = Vec::new();
    for mode in ["none", "speed", "size"] {
        let Some(image) =
            image(&["-fatbin", "-arch=compute_75", "-code=compute_75", "--compress-mode", mode])
        else {
            return;
        };
        assert!(holds_the_kernel(&image), "{mode}");
        assert_eq!(fatbin::size(image.first_chunk().unwrap()), Some(image.len() as u64));
        flags.push(image[16 + 41] & 0xa0);
        damage(&image);
    }
    assert_eq!(flags, [0, 0x20, 0x80]);
    assert_eq!(ptx_of(b".version 8.0\0rest").unwrap(), ".version 8.0");
}

#[test]
fn a_claimed_size_is_not_believed() {
    let Some(mut image) =
        image(&["-fatbin", "-arch=compute_75", "-code=compute_75", "--compress-mode", "size"])
    else {
        return;
    };
    for (size, what) in [
        (1 << 40, "an entry claims to unpack to 1099511627776 bytes"),
        (9, "an entry does not unpack to the 9 bytes that it claims"),
    ] {
        image[16 + 56..][..8].copy_from_slice(&u64::to_le_bytes(size));
        assert_eq!(ptx_of(&image), Err(Error::Broken { offset: 16, what: what.into() }));
    }
}

#[test]
fn machine_code_has_ptx_only_with_lines() {
    let Some(bare) = image(&["-fatbin", "-gencode", "arch=compute_75,code=sm_75"]) else { return };
    assert!(ptx_of(&bare).unwrap_err().to_string().contains("code=compute_75"));

    let text = kernel().replacen("membar", ".loc 1 1 1\nmembar", 1) + ".file 1 \"k.cu\"\n";
    let cubin = nvcc("k.ptx", &text, &["-cubin", "-arch=sm_75", "-lineinfo"]).unwrap();
    assert!(holds_the_kernel(&cubin));
    let read =
        |offset: u64, length: u64| Some(cubin.get(offset as usize..(offset + length) as usize)?.to_vec());
    assert_eq!(fatbin::elf_size(read), Some(cubin.len() as u64));
    damage(&cubin);
}
