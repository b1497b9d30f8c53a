//! Named agents: sessions that callers know by a name. The subcommands and the HTTP server share these operations.

mod answer;
mod approvals;
pub mod command;
mod directory;
mod feed;
mod fleet;
mod live;
mod messages;

pub use directory::Reach;
pub use feed::Reader;
pub use fleet::{Fleet, Limits};
pub use live::Call;
pub use messages::*;
