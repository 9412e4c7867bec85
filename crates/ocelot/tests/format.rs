//! Reads and writes checkpoints. The command's tests run them.

use std::io::{self, Read};

use warptape_ocelot::{AddressMode, LaunchState, ReadError};

const SAMPLE: &str = include_str!("../../../tests/checkpoints/blend.trace");

fn read(text: &str) -> LaunchState {
    LaunchState::read(text.as_bytes()).unwrap()
}

fn written(state: &LaunchState) -> String {
    let mut bytes = Vec::new();
    state.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_sample_has_what_its_text_says() {
    let state = read(SAMPLE);
    assert_eq!((&*state.application, &*state.device), ("blender", "A test's device"));
    assert_eq!((state.launch.block, state.launch.dynamic_shared_bytes), ([8, 1, 1], 16));
    assert_eq!(state.before.allocations[&0x50000], b"idle!");
    assert_eq!(state.after.variables[&("blend.cu".into(), "Threads".into())], [7, 0, 0, 0]);
    let module = &state.modules["blend.cu"];
    assert!(module.ptx.contains("64\n/* From \"C:\\new\\blend.cu\" */\n"));
    assert_eq!(module.textures["Ramp"].data, 0x40000);
    assert_eq!(module.textures["Ramp"].address_modes[1], AddressMode::ClampToEdge);
    assert_eq!(state.modules["other.cu"].textures["Unbound"].size, [None, Some(0), Some(0)]);
}

#[test]
fn other_spellings_read_the_same() {
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}\n\n{SAMPLE}\n\n"),
        SAMPLE.replace("0xbf800000", "0XBF800000").replace("0xdeadbeef", "DEADBEEF"),
        SAMPLE.replace("\"0xbf800000\"", "3212836864").replace("\"0xdeadbeef\"", "-559038737"),
        SAMPLE.replace("\"gridDim\"", "gridDim").replace("false", "False").replace("true", "True"),
        SAMPLE.replace("\n] }", ", # the end\n], }").replace("\n  \"", "\t\""),
        SAMPLE.replace("\"kernel\":", "later: [{a: 1.5e3, \"b\": [null, \"}\"]}], \"kernel\":"),
        SAMPLE.replace("\"blender\"", "\"bl\\u0065nder\""),
    ];
    for variant in variants {
        assert_ne!(variant, SAMPLE);
        assert_eq!(read(&variant), read(SAMPLE), "{variant}");
    }
}

#[test]
fn what_is_written_is_strict_json_and_reads_back() {
    let mut state = read(SAMPLE);
    state.application = "tab\t \"quote\" \\u0041 \\n caf\u{e9} \u{1f600} \r\n\\".into();
    let text = written(&state);
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(json.as_object().unwrap().len(), 7);
    assert_eq!(json["application"]["name"], state.application);
    assert_eq!(json["modules"][0]["ptx"], state.modules["blend.cu"].ptx);
    assert_eq!(json["allocations"][4]["data"]["image"], serde_json::json!(["0x656c6469", "0x00000021"]));
    assert!(!text.replace("\\\\", "").contains("\\u"));
    assert_eq!(read(&text), state);
    assert_eq!(read(&text.replace('\u{1f600}', "\\ud83d\\ude00")), state);
    assert_eq!(read(&written(&LaunchState::default())), LaunchState::default());
    state.device = "\u{1b}".into();
    assert!(state.write(io::sink()).unwrap_err().to_string().contains("'\\u{1b}'"));
}

#[test]
fn clearing_keeps_the_launch() {
    let (whole, mut state) = (read(SAMPLE), read(SAMPLE));
    state.clear_data();
    assert_eq!(state, LaunchState { before: Default::default(), after: Default::default(), ..whole.clone() });
    state.clear();
    assert!(state.modules.is_empty() && state.launch == whole.launch);
}

#[test]
fn faults_are_named_with_their_places() {
    let cases = [
        ("\"bytes\": 24", "\"bytes\": 999999999999999", "line 5, column 11: 999999999999999 bytes take"),
        ("\"bytes\": 24", "\"bytes\": -1", "line 5, column 22: expected a number of bytes"),
        ("0xbf800000", "0x1bf800000", "line 6, column 1: expected a 32-bit word"),
        ("\"0x20000\"", "\"0x10000\"", "line 8, column 1: this allocation is listed twice"),
        ("\"0x20000\"", "20000", "expected an address, quoted in hexadecimal"),
        ("[1, 1, 1]", "[1, 1]", "expected a list of 3"),
        ("\"kernel\"", "\"kernal\"", "this object has no \"kernel\""),
        ("\"kernel\"", "\"module\"", "\"module\" is given twice"),
        ("Clamp_edge", "Edge", "expected one of Wrap, Clamp,"),
        ("\"kernel\":", &format!("deep: {}", "[".repeat(100_000)), "nest more than 64 deep"),
        ("}]\n}\n", "}]\n}}", "expected the end of the file, but found `}`"),
    ];
    for (old, new, message) in cases {
        let error = LaunchState::read(SAMPLE.replacen(old, new, 1).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let endless = LaunchState::read(b"{".chain(io::repeat(b'a')));
    assert!(matches!(endless, Err(ReadError::Broken { line: 1, column: 2, .. })));
}

#[test]
fn a_cut_file_is_refused_and_a_damaged_one_causes_no_panic() {
    let (words, whole) = (warptape_fuzz::Words::new(SAMPLE, &["\\", "#", ":"]), SAMPLE.trim_end().as_bytes());
    let share = warptape_fuzz::run("checkpoint", 600, |random| {
        assert!(LaunchState::read(&whole[..random.usize(..whole.len())]).is_err());
        let bytes =
            if random.bool() { words.mutant(random).into() } else { warptape_fuzz::damaged(whole, random) };
        let Ok(state) = LaunchState::read(&bytes[..]) else { return false };
        let mut again = Vec::new();
        match state.write(&mut again) {
            Ok(()) => assert_eq!(LaunchState::read(&again[..]).unwrap(), state),
            Err(error) => assert!(error.to_string().contains("cannot hold the character"), "{error}"),
        }
        true
    });
    assert!((0.1..0.9).contains(&share), "{share}");
}
