//! The part of the `memory` check that is about images: pixels outside them, and channels of the wrong type.

use warptape_engine::{Event, EventKind};
use warptape_findings::{Finding, Kind};
use warptape_ir::{OUTSIDE_IMAGE, WRONG_PIXEL_TYPE};

use crate::scene::{Scene, done};

pub fn finding(scene: &Scene, event: &Event) -> Option<Finding> {
    let EventKind::Reported { code: code @ (OUTSIDE_IMAGE | WRONG_PIXEL_TYPE), key, details } = event.kind
    else {
        return None;
    };
    let image = scene.launch.surroundings.image(key as usize)?;
    let name = &scene.module.kernels[0].params[key as usize].name;
    let writes = details[if code == OUTSIDE_IMAGE { 3 } else { 0 }] != 0;
    let done = done(writes);
    let (kind, message, help) = if code == OUTSIDE_IMAGE {
        let used = 1 + (0..3).rfind(|&axis| image.extent[axis] > 1 || details[axis] != 0).unwrap_or(0);
        let at: Vec<_> = details[..used].iter().map(|&bits| (bits as i32).to_string()).collect();
        let extent: Vec<_> = image.extent[..used].iter().map(u64::to_string).collect();
        let (at, extent) = (at.join(", "), extent.join(" × "));
        let help = match writes {
            true => "test the coordinates against `get_image_dim` first",
            false => "a sampler with CLK_ADDRESS_CLAMP or CLK_ADDRESS_CLAMP_TO_EDGE may read beyond the edge",
        };
        (Kind::OutOfBounds, format!("pixel ({at}) of `{name}` is {done}, but `{name}` has {extent}"), help)
    } else {
        let (has, as_) =
            if image.format.channel.is_real() { ("floats", "integers") } else { ("integers", "floats") };
        let help = "the `f` functions are for normalised and float channels, and `i` and `ui` for the others";
        (Kind::AccessMode, format!("`{name}` is {done} as {as_}, but its channels are for {has}"), help)
    };
    let mut finding = scene.finding(kind, message, event.site, event.item, event.count);
    finding.label = format!("{done} by {}", scene.who(event.item));
    (finding.key, finding.help) = (format!("{name} {done}"), Some(help.to_owned()));
    finding.notes.push(if writes { "the write was left out" } else { "the read gave zeros" }.to_owned());
    Some(finding)
}
