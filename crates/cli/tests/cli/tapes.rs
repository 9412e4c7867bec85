//! What the tests of tapes share: the scenes of `scenes.c`, and ways to look into a tape.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use warptape_calls::{Call, Consumer, Record, Site};
use warptape_tape::Tape;

use crate::sandbox::{Expect, Ran, Sandbox, compile};

pub static SCENES: LazyLock<String> = LazyLock::new(|| compile("crates/cli/tests/cli/scenes.c"));

impl Sandbox {
    /// warptape with arguments that are split at spaces, and with PoCL as the only platform.
    pub fn line(&self, arguments: &str) -> Command {
        let words = arguments.split_whitespace().map(|word| if word == "SCENES" { &SCENES } else { word });
        let mut command = self.warptape(&words.collect::<Vec<_>>());
        command.env("OCL_ICD_VENDORS", "pocl.icd");
        command
    }

    /// Records a scene on `a.tape`, and demands that it gives the results that it gives unrecorded.
    #[track_caller]
    pub fn record(&self, options: &str, scene: &str, status: i32) -> Ran {
        let recorded = self.line(&format!("record -o a.tape {options} -- SCENES {scene}")).exits(status);
        let mut plain = self.command(&*SCENES);
        assert_eq!(
            recorded.stdout,
            plain.args(scene.split(' ')).env("OCL_ICD_VENDORS", "pocl.icd").exits(0).stdout
        );
        recorded
    }

    /// The launches of `replay --json`.
    #[track_caller]
    pub fn replay(&self, arguments: &str, status: i32) -> Vec<Value> {
        let ran = self.line(&format!("replay --json {arguments}")).exits(status);
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["launches"].as_array().unwrap().clone()
    }

    /// Demands that `a.tape` has so many launches, which replay bit for bit `on` each target.
    #[track_caller]
    pub fn replays_exactly(&self, launches: usize, on: &[&str]) {
        for target in on {
            assert_eq!(
                column(&self.replay(&format!("a.tape --on {target}"), 0), "exact"),
                vec![true; launches]
            );
        }
    }

    pub fn stream(&self, name: &str) -> Stream {
        let mut stream = Stream(Vec::new());
        Tape::open(&self.path(name)).unwrap().play(&mut stream).unwrap();
        stream
    }

    pub fn size(&self, name: &str) -> u64 {
        self.path(name).metadata().unwrap().len()
    }
}

pub const BOTH: &[&str] = &["emulator", "device"];

pub fn column(launches: &[Value], key: &str) -> Vec<Value> {
    launches.iter().map(|launch| launch[key].clone()).collect()
}

pub struct Stream(pub Vec<Record>);

impl Consumer for Stream {
    fn record(&mut self, record: &Record) {
        self.0.push(record.clone());
    }
}

impl Stream {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.0.iter().filter_map(|record| if let Record::Call(call) = record { Some(call) } else { None })
    }

    pub fn first(&self, function: &str) -> &Call {
        self.calls().find(|call| call.function == function).unwrap()
    }

    pub fn site(&self, call: &Call) -> &Site {
        let mut sites = self
            .0
            .iter()
            .filter_map(|record| if let Record::Site(site) = record { Some(site) } else { None });
        sites.find(|site| site.id == call.site).unwrap()
    }

    /// The text of the user's line that made a call.
    pub fn line(&self, call: &Call) -> &str {
        self.site(call).user_frame().unwrap().line.as_ref().unwrap().text.as_ref().unwrap().trim()
    }
}
