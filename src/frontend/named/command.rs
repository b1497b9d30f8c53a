//! `call`, `list`, `status` and `cleanup`: one operation, and its reply as a line of JSON on stdout.

use std::{io, pin::pin, sync::Arc};

use serde::Serialize;

use super::{CallRequest, CleanupRequest, Fleet, Listing, Reply, Status};
use crate::{
    frontend::{
        exit,
        output::Output,
        stop::{Order, Stop},
    },
    protocol::{Empty, ErrorCode, Failure},
    support::json,
};

pub enum Operation {
    Call(CallRequest),
    List,
    Status(String),
    Cleanup(CleanupRequest),
}

/// A failure to set up is reported as the operation's own. Only a call has an exit code for each cause.
pub async fn run(setup: Result<(Arc<Fleet>, Operation), Failure>, is_call: bool) -> io::Result<u8> {
    let stdout = Output::start(io::stdout())?;
    let mut stop = Stop::watch(&stdout)?;
    let (line, error) = match setup {
        Ok((fleet, operation)) => until_stopped(&fleet, operation, &mut stop).await,
        Err(failure) => encode(&Reply::<Empty>::from(failure)),
    };
    stdout.write(line, &Arc::default());
    let code = error.map_or(exit::SUCCESS, |error| if is_call { exit::code_for(error) } else { exit::FAILURE });
    Ok(stop.finish(&stdout, None, code).await)
}

type Encoded = (Vec<u8>, Option<ErrorCode>);

async fn until_stopped(fleet: &Arc<Fleet>, operation: Operation, stop: &mut Stop) -> Encoded {
    let mut work = pin!(perform(fleet, operation));
    let reason = tokio::select! {
        reply = &mut work => return reply,
        Order::Settle(reason) = stop.next() => reason,
    };
    let mut reply = encode(&Reply::<Empty>::from(reason));
    tokio::select! {
        _ = async { tokio::join!(async { reply = work.await }, fleet.stop()) } => {}
        _ = stop.next() => {}
    }
    reply
}

async fn perform(fleet: &Arc<Fleet>, operation: Operation) -> Encoded {
    match operation {
        Operation::Call(request) => match fleet.call(request).await {
            Ok(call) => encode(&call.reply().await),
            Err(failure) => encode(&Reply::<Empty>::from(failure)),
        },
        Operation::List => encode(&Reply::<Listing>::from(whole_list(fleet).await)),
        Operation::Status(name) => encode(&Reply::<Status>::from(fleet.status(&name).await)),
        Operation::Cleanup(request) => encode(&fleet.cleanup(request).await),
    }
}

async fn whole_list(fleet: &Fleet) -> Result<Listing, Failure> {
    let mut all = Listing::default();
    loop {
        let page = fleet.list(all.next_cursor, Some(usize::MAX)).await?;
        all.sessions.extend(page.sessions);
        all.next_cursor = page.next_cursor;
        if all.next_cursor.is_none() {
            return Ok(all);
        }
    }
}

fn encode<T: Serialize>(reply: &Reply<T>) -> Encoded {
    let line = json::line(reply);
    (line, reply.error_code)
}
