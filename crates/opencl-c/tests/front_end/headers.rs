use std::fs;
use std::path::Path;
use std::process::Command;

use crate::*;

fn write(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
}

/// A unit whose headers are reached in every way, and are gone from the disk.
fn tangled() -> (Unit, String) {
    let directory = tempfile::tempdir().unwrap();
    write(
        directory.path(),
        &[
            ("my $#inc/a.h", "#pragma once\r\n#include \"../b.h\"\r\nint a(void) { return B; }\r\n"),
            ("b.h", "#define B 2\n"),
            ("next/a.h", "#error the first directory wins\n"),
            ("next/tested.h", ""),
            ("absolute.h", "#define C 3\n"),
        ],
    );
    std::os::unix::fs::symlink("my $#inc", directory.path().join("link")).unwrap();
    let root = directory.path().display().to_string();
    let up = "../".repeat(std::env::current_dir().unwrap().components().count() - 1);
    let source = format!(
        "#define NAME <a.h>\n#include NAME\n#include \"{root}/link/a.h\"\n#include \"{root}/absolute.h\"\n\
         #include <given/d.h>\n#if !__has_include(<tested.h>) || __has_include(<absent.h>)\n#error\n#endif\n\
         kernel void k(global int *p) {{ *p = a() + C + D + E; }}\n"
    );
    let options = format!("-I \"{root}/my $#inc\" -I{up}{root}/next -I /absent");
    let headers = [
        ("given/d.h", "#include \"e.h\"\n#define D 4\n"),
        ("given/e.h", "#define E 5"),
        ("given/e.h", "#error"),
    ];
    let headers = headers.map(|(name, text)| (name.to_owned(), text.into()));
    let request = Request { source: source.as_bytes(), options: &options, headers: &headers, device: None };
    (capture(&request).unwrap(), root)
}

#[test]
fn a_unit_needs_no_file() {
    let (unit, root) = tangled();
    for clang in clangs() {
        let module = built(&clang, &unit).module;
        let header = module.debug.files.values().find(|file| file.name.ends_with("/a.h")).unwrap();
        assert!(header.name.starts_with(&root), "{}", header.name);
        assert_eq!(header.text.as_ref().unwrap().lines().nth(2), Some("int a(void) { return B; }"));
    }
}

#[test]
fn an_unpacked_unit_builds_with_another_compiler() {
    let directory = tempfile::tempdir().unwrap();
    let (source, options) = tangled().0.unpack(directory.path()).unwrap();
    fs::write(directory.path().join("main.cl"), source).unwrap();
    let mut clang = Command::new(&find_clang().unwrap().path);
    clang
        .args(["-fsyntax-only", "--target=spir64"])
        .args(options.split(' '))
        .arg(directory.path().join("main.cl"));
    let output = clang.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn every_spelling_of_include_is_followed() {
    let directory = tempfile::tempdir().unwrap();
    write(directory.path(), &[("a.h", "")]);
    for line in
        ["# include", "%:include", "??=include", "#inc\\\r\nlude", "#inc??/\nlude", "#/**/include", "#import"]
    {
        let unit = unit(&format!("{line} \"{}/a.h\"\n", directory.path().display()), "");
        assert_eq!(unit.headers().count(), 1, "{line}");
    }
}

#[test]
fn a_missing_header_gives_the_log() {
    let Err(BuildError::Source(log)) = try_unit("\n#include \"absent.h\"", "") else { panic!() };
    assert!(log.starts_with("<source>:2:10: fatal error: 'absent.h' file not found"), "{log}");
}
