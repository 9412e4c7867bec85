//! Who reads the stream inside the program's process.

use warptape_calls::Consumer;
use warptape_findings::Check;
use warptape_relay::Relay;
use warptape_tape::recording::Config;

use crate::checking::Checking;

/// Called once in each process that makes a call; a forked child goes on with its parent's consumers. They
/// run one at a time, under the stream's lock, on the program's threads, and must not call the platform.
pub fn for_run(relay: &'static Relay, config: &Config) -> Vec<Box<dyn Consumer + Send>> {
    let mut consumers: Vec<Box<dyn Consumer + Send>> = Vec::new();
    if config.emulated && relay.settings().checks.has(Check::Api) {
        consumers.push(Box::new(Checking::new(relay)));
    }
    consumers
}
