//! Debugs a launch forwards and backwards in time.
//!
//! The engine runs the same optimised kernel in the same schedule as `check`, so what the checks found happens
//! here too. The work-items that are looked at are interpreted beside it, from the kernel as the user knows it, and
//! take from the engine only what they read.
//!
//! [`Debugger`] is the core. [`Console`] reads gdb's words, and [`dap`] speaks the Debug Adapter Protocol.

mod commands;
pub mod dap;
mod debugger;
mod error;
mod expression;
mod filter;
mod findings;
mod hunt;
mod inspect;
mod kernel;
mod lines;
mod listing;
mod moment;
mod motion;
mod origin;
mod places;
mod points;
mod reel;
mod settings;
mod strand;
mod timeline;

pub use commands::Console;
pub use debugger::{Debugger, Position};
pub use error::{Error, Result};
pub use expression::Format;
pub use inspect::{Names, Number, Party, Value};
pub use motion::{Direction, Reason, Stop, Stride};
pub use origin::Origin;
pub use places::Frame;
pub use points::{Point, Watching};
pub use reel::Reel;
pub use settings::Terms;
