use warptape_findings::{Finding, Kind, Location};
use warptape_report::Suppressions;

use crate::{at, race, report};

fn rules(text: &str) -> Suppressions {
    let mut rules = Suppressions::default();
    rules.read(text).unwrap();
    rules
}

#[test]
fn rules_match_by_kind_kernel_and_line() {
    for text in ["race", "*", "race red*", "race * reduce.cl", "* reduce src/*.cl:7", "race * :7", "race * 7"]
    {
        assert!(rules(text).matches(&race()), "{text}");
    }
    for text in ["", "# race", "nan", "race red", "race * duce.cl", "race * reduce.cl:5", "race * *:70"] {
        assert!(!rules(text).matches(&race()), "{text}");
    }
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    for text in ["\u{feff}nan\r\n\r\n  RACE\treduce \u{a0}reduce.cl:7  # known\r\n", "# old\rRace reduce"] {
        assert!(rules(text).matches(&race()), "{text:?}");
    }
}

#[test]
fn a_bad_rule_is_named_with_its_line() {
    for (rule, cause) in [
        ("rase k", "no finding has the kind `rase`, expected one of `out-of-bounds`"),
        ("race k a.cl:seven", "`seven` is not a line number"),
        ("race k a.cl:7:34", "leave out the column"),
        ("race a.cl:7", "stands where the kernel belongs"),
        ("race k my file.cl", "`file.cl` is one word too many"),
        ("r\0a\0c\0e\0", "not UTF-8"),
    ] {
        let error = Suppressions::default().read(&format!("# first\r\n{rule}")).unwrap_err();
        assert!(error.line == 2 && error.problem.contains(cause), "{error}");
    }
}

#[test]
fn generated_rules_cover_their_findings_and_no_others() {
    let odd = Finding {
        kernel: Some("#ns::k<1, 2>:3".into()),
        message: "two\n*\nlines".into(),
        location: Some(Location { file: "<source 2>".into(), ..at(1, 1, "") }),
        ..race()
    };
    let unplaced = Finding { kind: Kind::Api, kernel: None, location: None, ..race() };
    let findings = [&race(), &odd, &unplaced];
    let text = Suppressions::additions("", &findings).unwrap();
    assert!(text.contains("\nrace reduce src/reduce.cl:7\n"), "{text}");
    assert_eq!(Suppressions::additions(&text, &findings), Ok(String::new()));

    assert!(!rules(&text).matches(&Finding { kind: Kind::Api, ..race() }), "{text}");
    let other = Finding { location: Some(at(8, 1, "")), ..race() };
    let mut report = report(findings.into_iter().chain([&other]).cloned());
    report.suppress(&rules(&text));
    assert_eq!(report.findings(), [&other]);
    assert_eq!(report.summary(), "1 error in 0 launches; 3 suppressed");
}

#[test]
fn mutants_are_read_or_refused() {
    let text = "# all\nrace reduce reduce.cl:7\n* k*n? src/*.cl\nout-of-bounds - - # none\nuninitialized\n";
    let words = warptape_fuzz::Words::new(text, &[":", "*****", "\r", "\u{feff}", "#"]);
    let share = warptape_fuzz::run("suppressions", 2000, |random| {
        let (text, mut rules) = (words.mutant(random), Suppressions::default());
        _ = Suppressions::additions(&text, &[&race()]);
        rules.read(&text).map(|()| rules.matches(&race())).is_ok()
    });
    assert!((0.1..0.9).contains(&share), "{share}");
}
