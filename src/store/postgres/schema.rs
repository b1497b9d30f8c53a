//! The tables, which the first connection to an empty database makes.

use tokio_postgres::{Client, Error, error::SqlState};

pub(super) const VERSION: i32 = 1;

/// The version of the tables that are there afterwards.
pub(super) async fn ensure(client: &Client) -> Result<i32, Error> {
    let version = async || client.query_typed_one("SELECT version FROM helmline_schema", &[]).await?.try_get(0);
    match version().await {
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {}
        outcome => return outcome,
    }
    match client.batch_execute(include_str!("schema.sql")).await {
        Err(error) if error.code() != Some(&SqlState::DUPLICATE_TABLE) => Err(error),
        _ => version().await,
    }
}
