//! `helmline server`: the named agents over HTTP.

mod connections;
mod exchange;
mod openapi;
mod routes;
pub mod token;

use std::{io, sync::Arc, time::Duration};

pub use connections::listen;
use token::Token;
use tokio::net::TcpListener;

use super::{exit, named::Fleet};
use crate::process::host::StopSignals;

/// Time to settle turns and send their replies. Keepers end their trees even if it runs out.
const GRACE: Duration = Duration::from_secs(5);

/// Serves until a signal comes. `announce` runs once signals are heard.
pub async fn run(listener: TcpListener, fleet: Arc<Fleet>, token: Token, announce: impl FnOnce()) -> io::Result<u8> {
    let mut signals = StopSignals::listen()?;
    announce();
    let open = connections::serve(listener, routes::router(fleet.clone(), token), signals.received()).await;
    let _ = tokio::time::timeout(GRACE, async { tokio::join!(fleet.stop(), open.wait()) }).await;
    Ok(exit::SIGNAL)
}
