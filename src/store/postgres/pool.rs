//! The few connections that all sessions share. Every statement is a transaction of its own, so a paused process
//! holds no lock.

use std::{error::Error as _, io, time::Duration};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_postgres::{
    Client, Error, Row,
    types::{ToSql, Type},
};
use tokio_util::task::AbortOnDropHandle;

use super::{address::Address, schema};
use crate::{
    protocol::{ErrorCode, Failure},
    support::task::blocking,
};

const MAX_CONNECTIONS: usize = 8;
const RETRY_DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(200), Duration::from_millis(800)];

pub(super) type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

pub(super) struct Pool {
    pub address: Address,
    idle: Mutex<Vec<Connection>>,
    permits: Semaphore,
}

struct Connection {
    client: Client,
    /// Left alone, it would wait for ever for the answer to an abandoned statement.
    _socket: AbortOnDropHandle<Result<(), Error>>,
}

impl Pool {
    pub fn new(address: Address) -> Self {
        Self { address, idle: Mutex::default(), permits: Semaphore::new(MAX_CONNECTIONS) }
    }

    /// The statement is sent again after an error, so it must be harmless to run twice.
    pub async fn run(&self, statement: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Failure> {
        self.in_time(self.address.time_limit, async {
            let _permit = self.permits.acquire().await;
            self.with_retries(statement, parameters).await
        })
        .await
    }

    /// The same, ahead of all that wait for a connection.
    pub async fn run_at_once(
        &self,
        statement: &str,
        parameters: Parameters<'_>,
        limit: Duration,
    ) -> Result<Vec<Row>, Failure> {
        self.in_time(limit.min(self.address.time_limit), self.with_retries(statement, parameters)).await
    }

    async fn in_time<T>(&self, limit: Duration, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        // Boxed, so that the driver's large futures are no part of every session's.
        tokio::time::timeout(limit, Box::pin(work)).await.unwrap_or_else(|_| {
            self.idle.lock().clear();
            Err(failure(format!("no answer within {} s", limit.as_secs_f64())))
        })
    }

    async fn with_retries(&self, statement: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Failure> {
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            match (self.attempt(statement, parameters).await, delays.next()) {
                (Err(failure), Some(delay)) if failure.retryable => {
                    tracing::debug!(%failure, "retrying a statement");
                    tokio::time::sleep(delay).await;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    async fn attempt(&self, statement: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Failure> {
        let idle = self.idle.lock().pop();
        let connection = match idle {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let rows = connection.client.query_typed(statement, parameters).await;
        match rows {
            Ok(_) => self.idle.lock().push(connection),
            // What broke this connection has most likely broken them all.
            Err(_) => self.idle.lock().clear(),
        }
        rows.map_err(from_driver)
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let tls = self.address.tls.clone();
        let tls = blocking(move || tls.connector()).await.map_err(failure)?;
        let (client, socket) = self.address.driver.connect(tls).await.map_err(from_driver)?;
        let connection = Connection { client, _socket: AbortOnDropHandle::new(tokio::spawn(socket)) };
        match schema::ensure(&connection.client).await.map_err(from_driver)? {
            schema::VERSION => Ok(connection),
            other => Err(failure(format!(
                "its tables have version {other}, and this helmline knows {}; upgrade it",
                schema::VERSION
            ))),
        }
    }
}

fn failure(reason: impl std::fmt::Display) -> Failure {
    Failure::new(ErrorCode::StoreFailed, format!("the session store (PostgreSQL) failed: {reason}"))
}

pub(super) fn from_driver(error: Error) -> Failure {
    // A broken connection, a former primary, a conflict of transactions, a full server, and one that starts or stops.
    let passing = ["08", "25006", "40", "53300", "57P"];
    let retryable = match (error.code(), error.source().and_then(|cause| cause.downcast_ref::<io::Error>())) {
        (Some(state), _) => passing.iter().any(|start| state.code().starts_with(start)),
        // A certificate that was refused will be refused again.
        (None, Some(broken)) => !broken.get_ref().is_some_and(|cause| cause.is::<rustls::Error>()),
        (None, None) => error.is_closed(),
    };
    Failure { retryable, ..failure(describe(&error)) }
}

pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
