//! The check on streams of calls that are made up here. Real programs are in the command line's tests.

mod failures;
mod memory;
mod oracle;
mod script;
