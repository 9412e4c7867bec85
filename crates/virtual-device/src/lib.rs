//! The emulator as a device, loaded into a user's program.
//!
//! `opencl` is the installable client driver, and `cuda` stands in for that API's libraries.
//! The other modules know no API: `memory` holds a device's
//! bytes, `runner` runs launches and reports to the command line, and `host` keeps the peace with the
//! process around us.

mod cuda;
mod host;
mod keeping;
mod memory;
mod opencl;
mod pool;
mod runner;
mod tools;
