//! The protocol's framing: headers, an empty line, and a JSON object of the stated length.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use serde_json::Value;

const MAX_HEADER_BYTES: u64 = 4 << 10;
const MAX_MESSAGE_BYTES: u64 = 16 << 20;

fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.into())
}

/// None where the input ends between two messages.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Value>> {
    let (mut length, mut headers) = (None, input.take(MAX_HEADER_BYTES));
    let length: u64 = loop {
        let mut line = String::new();
        match (headers.read_line(&mut line)?, line.trim().split_once(':'), length) {
            (0, _, None) if headers.limit() > 0 => return Ok(None),
            (0, ..) => return Err(invalid("a message's headers do not end")),
            (_, Some((name, value)), _) if name.eq_ignore_ascii_case("Content-Length") => {
                length = Some(value.trim().parse().map_err(|_| invalid("a Content-Length is no number"))?);
            }
            (_, None, Some(length)) if line.trim().is_empty() => break length,
            (_, None, _) if !line.trim().is_empty() => {
                return Err(invalid("a message does not start with headers"));
            }
            _ => {}
        }
    };
    if length > MAX_MESSAGE_BYTES {
        return Err(invalid("a message has at most 16 MiB"));
    }
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body)?;
    serde_json::from_slice(&body)
        .map(Some)
        .map_err(|error| invalid(format!("a message is not JSON: {error}")))
}

pub fn write(output: &mut dyn Write, message: &Value) -> io::Result<()> {
    let body = message.to_string();
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| output.flush())
}
