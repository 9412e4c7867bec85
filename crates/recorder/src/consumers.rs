//! Who reads the stream inside the program's process.

use warptape_calls::Consumer;
use warptape_relay::Relay;
use warptape_tape::recording::Config;

/// Called once in each process that makes a call; a forked child goes on with its parent's consumers. They
/// run one at a time, under the stream's lock, on the program's threads, and must not call the platform.
pub fn for_run(_relay: &'static Relay, _config: &Config) -> Vec<Box<dyn Consumer + Send>> {
    Vec::new()
}
