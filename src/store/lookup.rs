//! Finding the session that a user means.

use std::path::Path;

use uuid::Uuid;

use super::{Filter, Query, Store, Stored};
use crate::{
    protocol::{ErrorCode, Failure, SessionInfo},
    support::repository,
};

const MAX_CANDIDATES: usize = 10;
const DEFAULT_PAGE: usize = 50;
pub const MAX_PAGE: usize = 500;

pub fn page_size(wanted: Option<usize>) -> usize {
    wanted.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE)
}

/// What the query finds, and the cursor for more if there are more.
pub async fn page(store: &dyn Store, query: Query) -> Result<(Vec<Stored>, Option<String>), Failure> {
    let limit = query.limit;
    let mut found = store.search(Query { limit: limit + 1, ..query }).await?;
    let has_more = found.len() > limit;
    found.truncate(limit);
    let next = found.last().filter(|_| has_more).map(|last| last.cursor.clone());
    Ok((found, next))
}

pub async fn latest(store: &dyn Store, cwd: &Path) -> Result<Stored, Failure> {
    let query = Query { cwd: Some(cwd.into()), filter: Filter::Used, after: None, limit: 1 };
    let none =
        || Failure::new(ErrorCode::SessionNotFound, format!("there is no session to continue in {}", cwd.display()));
    store.search(query).await?.pop().ok_or_else(none)
}

/// By its whole id, in any workspace.
pub async fn by_id(store: &dyn Store, cwd: &Path, id: Uuid) -> Result<Stored, Failure> {
    named(store, cwd, &id.to_string()).await
}

/// By id, name or the start of an id. It must belong to the workspace, or to another folder of its repository.
pub async fn to_resume(store: &dyn Store, cwd: &Path, wanted: &str) -> Result<Stored, Failure> {
    let session = named(store, cwd, wanted).await?;
    let own = session.info.cwd.as_deref().map(Path::new).filter(|_| !store.is_shared());
    // If its folder has moved or gone, there is no better place to go on than here.
    let is_foreign = |own: &&Path| {
        *own != cwd && own.exists() && repository::root(own).is_none_or(|root| Some(root) != repository::root(cwd))
    };
    let Some(own) = own.filter(is_foreign) else { return Ok(session) };
    let (id, own) = (session.info.session_id, own.to_string_lossy());
    let folder = shlex::try_quote(&own).unwrap_or_default();
    let message = format!("session {id} belongs to {own}. To go on with it, run: helmline -C {folder} --resume {id}");
    Err(Failure::new(ErrorCode::SessionElsewhere, message))
}

/// The same, wherever it belongs.
pub async fn named(store: &dyn Store, cwd: &Path, wanted: &str) -> Result<Stored, Failure> {
    let (wanted, whole_id) = (wanted.trim(), Uuid::try_parse(wanted.trim()).ok());
    let could_start_an_id = !wanted.is_empty() && wanted.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let filters = match whole_id {
        Some(id) => vec![Filter::IdPrefix(id.to_string())],
        None => [Some(Filter::Name(wanted.into())), could_start_an_id.then(|| Filter::IdPrefix(wanted.to_lowercase()))]
            .into_iter()
            .flatten()
            .collect(),
    };
    for cwd in [Some(cwd), None] {
        for filter in &filters {
            let query = Query { cwd: cwd.map(Into::into), filter: filter.clone(), after: None, limit: MAX_CANDIDATES };
            let mut found = store.search(query).await?;
            if found.len() > 1 && whole_id.is_none() {
                let list: Vec<String> = found.iter().map(|session| describe(&session.info)).collect();
                let message = format!("{wanted:?} could mean several sessions; give one's id:\n{}", list.join("\n"));
                return Err(Failure::new(ErrorCode::SessionAmbiguous, message));
            }
            if !found.is_empty() {
                return Ok(found.swap_remove(0));
            }
        }
    }
    Err(Failure::new(ErrorCode::SessionNotFound, format!("no session has the id or name {wanted:?}")))
}

fn describe(info: &SessionInfo) -> String {
    let used = jiff::Timestamp::from_millisecond(info.last_modified).unwrap_or_default();
    format!("  {}  {used:.0}  {:?}", info.session_id, info.first_prompt.as_deref().unwrap_or_default())
}
