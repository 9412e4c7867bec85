use serde_json::{Value, json};
use warptape_findings::{Finding, Location, Severity};

use crate::{at, race, report};

#[test]
fn a_finding_reads_like_a_compiler_error() {
    let expected = "\
error[race]: `part[32]` is read while another work-item writes it
 --> src/reduce.cl:7:34
  |
5 |     part[l] = in[get_global_id(0)];
  |     --------- written by work-item 32
6 | ...
7 |         if (l < step) part[l] += part[l + step];
  |                                  ^^^^^^^^^^^^^^ read by work-item 0
  |
  = in launch 3 of `reduce`, group 0; 4,096 times in all
  = help: no barrier(CLK_LOCAL_MEM_FENCE) lies between the two

";
    let text = report([race()]).text(false);
    assert!(text == expected, "{text}");
    let coloured = report([race()]).text(true);
    assert!(coloured.contains("\x1b[") && coloured.lines().count() == expected.lines().count());
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let evil = "\x1b]0;x\x07\u{9b}2J\u{202e}\r\nerror: forged";
    let mut finding = race();
    finding.location = Some(Location { file: evil.into(), ..at(1, 2, evil) });
    for field in [&mut finding.message, &mut finding.label, &mut finding.related[0].label] {
        *field = evil.into();
    }
    (finding.kernel, finding.help, finding.notes) = (Some(evil.into()), Some(evil.into()), vec![evil.into()]);
    let text = report([finding]).text(false);
    assert!(text.is_ascii() && !text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    assert!(!text.contains("\nerror: forged"), "{text}");
}

#[test]
fn a_very_long_line_is_cut_around_each_mark() {
    let line = format!("{0} a[i] = 1; {0} x = b[i]; {0}", "y++;".repeat(100_000));
    let column = |of| line.find(of).unwrap() as u32 + 1;
    let mut finding = Finding { location: Some(at(1, column("b["), &line)), ..race() };
    finding.related[0].location = at(1, column("= 1"), &line);
    let text = report([finding]).text(false);
    assert!(text.contains(&format!("reduce.cl:1:{}", column("b["))), "{text}");
    assert!(text.contains(" ^^^^ read") && text.contains(" ------ written") && text.len() < 1000, "{text}");
}

#[test]
fn odd_places_keep_their_labels() {
    for place in [at(0, 0, ""), at(u32::MAX, u32::MAX, "x"), Location { source: None, ..at(7, 3, "") }] {
        let text = report([Finding { location: Some(place), ..race() }]).text(false);
        assert!(text.contains("read by work-item 0") && text.contains("written by work-item 32"), "{text}");
    }
}

#[test]
fn a_flood_of_notes_does_not_hide_an_error() {
    let note = |key: u32| Finding { key: key.to_string(), severity: Severity::Note, ..race() };
    let report = report((0..150).map(note).chain([race()]));
    let text = report.text(false);
    assert!(text.starts_with("error[race]") && text.contains("51 more are not shown"));
    assert_eq!(report.summary(), "1 error, 150 notes in 0 launches");
}

#[test]
fn json_has_the_promised_keys() {
    let empty: Value = serde_json::from_str(&report([]).json()).unwrap();
    assert_eq!([&empty["schema"], &empty["launches"]], [1, 0]);
    assert_eq!([&empty["findings"], &empty["unsupported"]], [&json!([]); 2]);
    let document: Value = serde_json::from_str(&report([race()]).json()).unwrap();
    for (path, expected) in [
        ("number", json!(1)),
        ("kind", json!("race")),
        ("severity", json!("error")),
        ("message", json!(race().message)),
        ("kernel", json!("reduce")),
        ("launch", json!(3)),
        ("count", json!(4096)),
        ("location/file", json!("src/reduce.cl")),
        ("location/line", json!(7)),
        ("location/column", json!(34)),
        ("related/0/role", json!("earlier write")),
        ("related/0/location/line", json!(5)),
    ] {
        assert_eq!(document.pointer(&format!("/findings/0/{path}")), Some(&expected), "{path}");
    }
}

#[test]
fn sarif_has_uris_and_counts_columns_in_characters() {
    let location = Some(Location { file: "/my kernels/é.cl".into(), ..at(7, 10, "/* é */ x[i];") });
    let document: Value = serde_json::from_str(&report([Finding { location, ..race() }]).sarif()).unwrap();
    let result = &document["runs"][0]["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["race", "error"]);
    let expected = json!({
        "artifactLocation": {"uri": "file:///my%20kernels/%C3%A9.cl"},
        "region": {"startLine": 7, "startColumn": 9},
    });
    assert_eq!(result["locations"][0]["physicalLocation"], expected);
    assert_eq!(result["relatedLocations"][0]["message"]["text"], "written by work-item 32");
}
