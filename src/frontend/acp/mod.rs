//! The Agent Client Protocol on stdio, for editors. No other module knows that protocol's crate.

mod approval;
mod buffers;
mod calls;
mod cards;
mod choices;
mod editor;
mod forms;
mod options;
mod prompt;
mod replay;
mod requests;
mod session;
mod sessions;
mod transport;
mod view;

use std::{io, sync::Arc};

use agent_client_protocol::{
    Agent, on_receive_notification, on_receive_request,
    v1::{
        Responder,
        schema::{CancelNotification, ClientRequest},
    },
};
use requests::Server;
use sessions::Sessions;

use super::{
    exit,
    output::Output,
    stop::{Order, Stop},
};
use crate::{
    process::host,
    protocol::{ErrorCode, Failure, Options},
    session::Shared,
    store::Store,
};

pub use options::check_launch;

/// `launch` holds the flags, which are every session's defaults, and `store` is the one that they name.
pub async fn run(launch: Options, store: Arc<dyn Store>, shared: Shared) -> io::Result<u8> {
    host::raise_descriptor_limit();
    let stdout = Output::start(io::stdout())?;
    let mut stop = Stop::watch(&stdout)?;
    let (lines, backlog) = transport::on_stdio(&stdout)?;
    let server = Arc::new(Server::new(Sessions::new(launch, store, shared), backlog));
    let (for_requests, for_cancels) = (server.clone(), server.clone());
    let connection = Agent
        .v1()
        .on_receive_request(
            async move |request: ClientRequest, responder: Responder, connection| {
                for_requests.take(request, responder, connection).await;
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                for_cancels.cancel(&cancel.session_id).await;
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(lines, async |connection| {
            let order = tokio::select! {
                () = connection.incoming_closed() => None,
                order = stop.next() => Some(order),
            };
            let reason = match order {
                Some(Order::Settle(reason)) => reason,
                _ => Failure::new(ErrorCode::SessionEnded, "the editor closed the connection"),
            };
            let out_of_time = async { while !matches!(stop.next().await, Order::Leave) {} };
            tokio::select! {
                () = server.end(reason) => {}
                () = out_of_time => {}
            }
            Ok(())
        });
    Box::pin(connection).await.map_err(io::Error::other)?;
    Ok(stop.finish(&stdout, None, exit::SUCCESS).await)
}
