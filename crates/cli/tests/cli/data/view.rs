use std::fs;

use super::HEAT;
use crate::sandbox::{Expect, Sandbox, root, skip};

impl Sandbox {
    /// Runs a scene of `visit.py` on a page.
    pub fn visit(&self, scene: &str, page: &str) {
        if self.command("chromium").arg("--version").output().is_err() {
            return skip("there is no chromium");
        }
        let script = root().join("crates/cli/tests/cli/data/visit.py");
        self.command("/usr/bin/python3").arg("-B").arg(script).args([scene, page]).exits(0);
    }
}

#[test]
fn the_page_links_everything_and_keeps_text_as_text() {
    let (sandbox, name) = (Sandbox::new(), "<img\x1b[31m\"'&{data}");
    sandbox.heat(name, "side=16 steps=6 poison=5 overrun=1");
    sandbox.line(&format!("view {name} -o a.html")).exits(0).says("1 error").says("wrote a.html");
    let html = fs::read_to_string(sandbox.path("a.html")).unwrap();
    assert!(!html.contains("<img") && !html.contains('\x1b') && html.matches("</script>").count() == 2);
    sandbox.visit("tour", "a.html");
}

#[test]
fn a_large_buffer_is_shrunk_unless_its_launch_is_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.heat("a", "side=260 steps=3 poison=2");
    sandbox.line("view a -o a.html --checks none --launch 3").exits(0).says("are shrunk");
    sandbox.visit("shrunk", "a.html");
}

#[test]
fn what_cannot_be_shown_is_named() {
    let sandbox = Sandbox::new();
    sandbox.line(&format!("record --calls-only -o a -- {}", *HEAT)).exits(0);
    sandbox.line("view a -o a").exits(2).says("it is the tape that is being read");
    sandbox.line("view a -o nowhere/a.html").exits(2).says("cannot write nowhere/a.html");
    sandbox.line("view a -o a.html --launch 9").exits(2).says("there is no launch 9");
    assert!(!sandbox.path("a.html").exists());
    sandbox.line("view a -o a.html").exits(0);
    assert!(fs::read_to_string(sandbox.path("a.html")).unwrap().contains("recorded with --calls-only"));
}
