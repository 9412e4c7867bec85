use warptape_findings::{Finding, Kind, Severity, Unsupported};

use crate::{race, report};

#[test]
fn repeats_add_up_and_keep_the_words_of_the_first_launch() {
    let later = Finding { launch: Some(9), message: "later".into(), count: 4, ..race() };
    for order in [[race(), later.clone()], [later, race()]] {
        assert_eq!(report(order).findings(), [&Finding { count: 4100, ..race() }]);
    }
}

#[test]
fn an_error_outranks_an_earlier_note() {
    let note = Finding { launch: Some(1), severity: Severity::Note, count: 1, ..race() };
    assert_eq!(report([note, race()]).findings(), [&Finding { count: 4097, ..race() }]);
}

#[test]
fn the_order_is_by_launch_then_as_the_checks_gave_it() {
    let one = |launch, kind, key: &str| Finding { launch, kind, key: key.into(), ..race() };
    let report = report([
        one(None, Kind::Api, "e"),
        one(Some(2), Kind::Uninitialized, "b"),
        one(Some(2), Kind::OutOfBounds, "c"),
        one(None, Kind::Api, "d"),
        one(Some(1), Kind::Race, "a"),
    ]);
    assert_eq!(report.findings().iter().map(|finding| finding.key.as_str()).collect::<String>(), "abcde");
}

#[test]
fn a_gap_is_listed_once_with_its_first_launch() {
    let gap =
        |launch| Unsupported { message: "m".into(), kernel: None, launch: Some(launch), location: None };
    let mut report = report([]);
    [5, 2, 7].into_iter().for_each(|launch| report.add_unsupported(gap(launch)));
    assert_eq!(report.unsupported(), [&gap(2)]);
    assert_eq!(report.summary(), "no findings in 0 launches; incomplete: 1 thing unsupported");
}
