//! All that is specific to an operating system: children and their keepers, the sandbox, signals, and file modes.

mod child;
pub mod files;
pub mod host;
pub mod json_file;
pub mod keeper;
mod link;
mod pipes;
mod sandbox;
mod tree;
pub mod tty;

pub use child::{Child, Exit, Keepers};
pub use link::{Launch, SIDE_CHANNEL_FD};
pub use pipes::{Pipes, Stream};
pub use sandbox::Sandbox;
