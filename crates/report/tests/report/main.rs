mod merging;
mod rendering;
mod suppressions;

use warptape_findings::{Finding, Kind, Location, Related, Severity, WorkItem};
use warptape_report::Report;

fn at(line: u32, column: u32, source: &str) -> Location {
    Location { file: "src/reduce.cl".into(), line, column, function: None, source: Some(source.into()) }
}

fn race() -> Finding {
    let message = "`part[32]` is read while another work-item writes it".into();
    Finding {
        kernel: Some("reduce".into()),
        launch: Some(3),
        count: 4096,
        location: Some(at(7, 34, "        if (l < step) part[l] += part[l + step];")),
        label: "read by work-item 0".into(),
        related: vec![Related {
            role: "earlier write".into(),
            location: at(5, 13, "    part[l] = in[get_global_id(0)];"),
            label: "written by work-item 32".into(),
            work_item: None,
        }],
        work_item: Some(WorkItem { global: vec![0], local: vec![0], group: vec![0], cuda: false }),
        help: Some("no barrier(CLK_LOCAL_MEM_FENCE) lies between the two".into()),
        ..Finding::new(Kind::Race, Severity::Error, message)
    }
}

fn report(findings: impl IntoIterator<Item = Finding>) -> Report {
    let mut report = Report::default();
    findings.into_iter().for_each(|finding| report.add_finding(finding));
    report
}
