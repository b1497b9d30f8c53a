//! Accepting connections, within limits that `axum::serve` does not have.

use std::{io, net::ToSocketAddrs, pin::pin, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::process::host;

/// Further ones wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 10_000;
const ACCEPT_QUEUE: u32 = 4096;
/// For a request's head, and for each connection's buffers.
const BUFFER_BYTES: usize = 64 << 10;
/// It also ends a connection on which no next request comes.
const HEAD_LIMIT: Duration = Duration::from_secs(30);
const UNREAD_LIMIT: Duration = Duration::from_secs(60);

pub fn listen(host: &str, port: u16) -> io::Result<TcpListener> {
    let address = (host, port).to_socket_addrs()?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(ACCEPT_QUEUE)
}

/// Accepts until `stop`. It returns the connections, each of which then ends after its current response.
pub(super) async fn serve(mut listener: TcpListener, router: Router, stop: impl Future<Output = ()>) -> TaskTracker {
    let (open, stopping) = (TaskTracker::new(), CancellationToken::new());
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let accept = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            let (socket, _) = Listener::accept(&mut listener).await;
            let conversation = converse(socket, router.clone(), stopping.clone());
            open.spawn(async move {
                if let Err(error) = conversation.await {
                    tracing::debug!(%error, "a connection failed");
                }
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    stopping.cancel();
    open.close();
    open
}

async fn converse(socket: TcpStream, router: Router, stopping: CancellationToken) -> io::Result<()> {
    socket.set_nodelay(true)?;
    host::drop_when_unread(&socket, UNREAD_LIMIT)?;
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_LIMIT).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router)));
    if let Some(outcome) = stopping.run_until_cancelled(connection.as_mut()).await {
        return outcome.map_err(io::Error::other);
    }
    connection.as_mut().graceful_shutdown();
    connection.await.map_err(io::Error::other)
}
