//! Finding sessions, by what their appends have noted in `helmline_sessions`.

use std::path::{Path, PathBuf};

use tokio_postgres::{Error, Row, types::Type};
use uuid::Uuid;

use super::pool::{Parameters, Pool, from_driver};
use crate::{
    protocol::{Failure, SessionInfo},
    store::{Filter, Query, Stored},
};

const SEARCH: &str = "
    SELECT id, name, first_prompt, cwd, created_ms, size, used_us
    FROM helmline_sessions, LATERAL (SELECT (extract(epoch FROM last_used) * 1000000)::bigint AS used_us) AS used
    WHERE size > 0 AND id BETWEEN $1 AND $2
        AND ($3 IS NULL OR workspace = $3)
        AND ($4 IS NULL OR lowercase_name = $4)
        AND (NOT $5 OR created_ms IS NOT NULL)
        AND ($6 IS NULL OR (used_us, id) < ($6, $7))
        AND ($9 IS NULL OR EXISTS (SELECT FROM helmline_rows WHERE session = id AND agent = '' AND position($9 IN lines) > 0))
    ORDER BY used_us DESC, id DESC
    LIMIT $8";

pub(super) fn workspace_key(cwd: &Path) -> Vec<u8> {
    cwd.components().collect::<PathBuf>().into_os_string().into_encoded_bytes()
}

pub(super) async fn search(pool: &Pool, query: Query) -> Result<Vec<Stored>, Failure> {
    let prefix = if let Filter::IdPrefix(prefix) = &query.filter { prefix } else { "" };
    let completed = |end: Uuid| Uuid::try_parse(&[prefix, end.to_string().get(prefix.len()..)?].concat()).ok();
    let Some((lowest, highest)) = completed(Uuid::nil()).zip(completed(Uuid::max())) else { return Ok(Vec::new()) };
    let name = if let Filter::Name(name) = &query.filter { Some(name.to_lowercase().into_bytes()) } else { None };
    let held = if let Filter::Holding(text) = &query.filter { Some(text.as_bytes()) } else { None };
    let (after_time, after_id) = query.start()?.unzip();
    let parameters: Parameters = &[
        (&lowest, Type::UUID),
        (&highest, Type::UUID),
        (&query.cwd.as_deref().map(workspace_key), Type::BYTEA),
        (&name, Type::BYTEA),
        (&matches!(query.filter, Filter::Used), Type::BOOL),
        (&after_time, Type::INT8),
        (&after_id, Type::UUID),
        (&i64::try_from(query.limit).ok(), Type::INT8),
        (&held, Type::BYTEA),
    ];
    pool.run(SEARCH, parameters).await?.iter().map(describe).collect::<Result<_, _>>().map_err(from_driver)
}

fn describe(row: &Row) -> Result<Stored, Error> {
    let text = |column: &str| {
        row.try_get(column).map(|bytes: Option<&[u8]>| bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
    };
    let (id, used_us): (Uuid, i64) = (row.try_get("id")?, row.try_get("used_us")?);
    let info = SessionInfo {
        session_id: id,
        name: text("name")?,
        first_prompt: text("first_prompt")?,
        cwd: text("cwd")?,
        created_at: row.try_get("created_ms")?,
        last_modified: used_us / 1000,
        size_bytes: row.try_get::<_, i64>("size")?.unsigned_abs(),
    };
    Ok(Stored { info, place: PathBuf::new(), cursor: format!("{used_us}_{id}") })
}
