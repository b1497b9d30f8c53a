//! Finding a stored session among those of all of a repository's checkouts.

use std::path::Path;

use super::{git::Repository, worktree};
use crate::{
    protocol::{ErrorCode, Failure},
    store::{Filter, PullRequest, Query, Store, Stored},
};

const MAX_PAGE: usize = 256;

pub(super) async fn latest_in_a_worktree(store: &dyn Store, repository: &Repository) -> Result<Stored, Failure> {
    let is_in_one = async |session: &Stored| {
        Ok(session.info.cwd.as_ref().is_some_and(|folder| worktree::split(repository, folder.as_ref()).is_some()))
    };
    let none = || not_found("no session of this repository has run in a worktree".into());
    latest(store, Filter::Used, is_in_one).await?.ok_or_else(none)
}

/// `wanted` is a URL, the number of one of this repository's, or empty for any of this repository's.
pub(super) async fn of_pull_request(
    store: &dyn Store,
    wanted: &str,
    cwd: &Path,
    repository: Option<&Repository>,
) -> Result<Stored, Failure> {
    let by_url = PullRequest::at(wanted);
    let number = by_url.as_ref().map(|wanted| wanted.number).or(wanted.trim_start_matches('#').parse().ok());
    if number.is_none() && !wanted.is_empty() {
        return Err(Failure::invalid_option("--from-pr takes the number or the URL of a pull request"));
    }
    let remotes = match repository {
        Some(repository) => repository.remotes().await?,
        None => Vec::new(),
    };
    let created_it = async |session: &Stored| {
        let mut links = PullRequest::all_in(&store.read(session).await?);
        links.retain(|link| number.is_none_or(|number| number == link.number));
        if let Some(wanted) = &by_url {
            return Ok(links.iter().any(|link| link.url.eq_ignore_ascii_case(&wanted.url)));
        }
        // Every repository has a number 1.
        let is_ours = match (session.info.cwd.as_deref().map(Path::new), repository) {
            (Some(folder), Some(repository)) => repository.holds(folder).await,
            (folder, _) => folder == Some(cwd),
        };
        Ok(links.iter().any(|link| is_ours || remotes.iter().any(|remote| link.is_of(remote))))
    };
    let what = match (&by_url, number) {
        (Some(wanted), _) => format!("created {}", wanted.url),
        (None, Some(number)) => format!("of this repository created pull request {number}"),
        (None, None) => "of this repository created a pull request".into(),
    };
    let found = latest(store, Filter::Holding(PullRequest::mark(number)), created_it).await?;
    found.ok_or_else(|| not_found(format!("no stored session {what}")))
}

async fn latest(
    store: &dyn Store,
    filter: Filter,
    is_wanted: impl AsyncFn(&Stored) -> Result<bool, Failure>,
) -> Result<Option<Stored>, Failure> {
    // The first is usually the one, and a search for more would go through every journal.
    let (mut after, mut limit) = (None, 1);
    loop {
        let page = store.search(Query { cwd: None, filter: filter.clone(), after, limit }).await?;
        let next = page.last().filter(|_| page.len() == limit).map(|last| last.cursor.clone());
        for session in page {
            if is_wanted(&session).await? {
                return Ok(Some(session));
            }
        }
        let Some(next) = next else { return Ok(None) };
        (after, limit) = (Some(next), MAX_PAGE.min(limit * 4));
    }
}

fn not_found(message: String) -> Failure {
    Failure::new(ErrorCode::SessionNotFound, message)
}
