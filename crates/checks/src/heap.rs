//! The part of the `memory` check that is about lifetimes: the kernels' heap, and buffers that were freed.

use warptape_engine::{Event, EventKind, ObjectId, Place, Vicinity};
use warptape_findings::{Finding, Kind};
use warptape_launch::Freed;

use crate::scene::{Scene, counted, done};

pub fn finding(scene: &Scene, event: &Event) -> Option<Finding> {
    let (kind, message, deed) = match event.kind {
        EventKind::OutOfBounds(place) if is_back_in_its_pool(scene, place) => {
            let (element, done) = (scene.named(place.object).element(place.offset), done(place.write));
            (
                Kind::UseAfterFree,
                format!("{element} is {done} after its block was given back to its pool"),
                done,
            )
        }
        EventKind::OutOfBounds(place) => (
            Kind::UseAfterFree,
            format!("{} is {} after it was freed", title(freed(scene, place)?), done(place.write)),
            done(place.write),
        ),
        EventKind::Stray(place, vicinity) => {
            let (done, bytes) = (done(place.write), counted(place.bytes, "byte"));
            let (kind, message) = match vicinity {
                Vicinity::Freed => {
                    (Kind::UseAfterFree, format!("a block from `malloc` is {done} after it was freed"))
                }
                Vicinity::Block(start, size) => {
                    let (offset, size) = (place.offset - start as i64, counted(size, "byte"));
                    (
                        Kind::OutOfBounds,
                        format!(
                            "a block from `malloc` has {size}, but is {done} at offset {offset}, for {bytes}"
                        ),
                    )
                }
                Vicinity::Nothing => {
                    (Kind::OutOfBounds, format!("the heap is {done} where `malloc` has given no block"))
                }
            };
            (kind, message, done)
        }
        EventKind::BadFree { was_freed: true } => {
            (Kind::UseAfterFree, "a block is freed a second time".to_owned(), "freed")
        }
        EventKind::BadFree { was_freed: false } => (
            Kind::OutOfBounds,
            "a pointer is freed that `malloc` in a kernel did not give".to_owned(),
            "freed",
        ),
        _ => return None,
    };
    let label = format!("{deed} by {}", scene.who(event.item));
    Some(Finding {
        label,
        key: deed.to_owned(),
        ..scene.finding(kind, message, event.site, event.item, event.count)
    })
}

fn is_back_in_its_pool(scene: &Scene, place: Place) -> bool {
    let object = scene.run.object(place.object);
    let is_it = |freed: &Freed| freed.size == 0 && freed.address == object.address;
    object.size == 0 && place.object != ObjectId::NOWHERE && scene.launch.surroundings.freed.iter().any(is_it)
}

fn freed<'a>(scene: &Scene<'a>, place: Place) -> Option<&'a Freed> {
    // An overrun that lands in a freed buffer is still an overrun.
    let address = (place.object == ObjectId::NOWHERE).then_some(place.offset as u64)?;
    scene.launch.surroundings.freed.iter().find(|freed| address.wrapping_sub(freed.address) < freed.size)
}

fn title(freed: &Freed) -> String {
    match (freed.number, &freed.name) {
        (Some(number), Some(name)) => format!("buffer {number} (`{name}`)"),
        (Some(number), None) => format!("buffer {number}"),
        (None, Some(name)) => format!("the buffer `{name}`"),
        (None, None) => format!("a buffer of {}", counted(freed.size, "byte")),
    }
}
