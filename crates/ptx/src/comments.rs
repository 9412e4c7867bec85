//! Takes the comments out of source in C and its kin.

/// Each comment becomes a space. It knows nothing of strings, so it may lose the rest of a line after one.
pub fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once('/') {
        let past = |end| after[1..].split_once(end).map_or("", |(_, rest)| rest);
        let (stands, rest) = match after.as_bytes().first() {
            Some(b'/') => (" ", past("\n")),
            Some(b'*') => (" ", past("*/")),
            _ => ("/", after),
        };
        kept.extend([before, stands]);
        text = rest;
    }
    kept + text
}

#[test]
fn only_comments_go() {
    assert_eq!(without_comments("a / b // c\nd /*/ é */ e /"), "a / b  d   e /");
    assert_eq!(without_comments("a /* open"), "a  ");
}
