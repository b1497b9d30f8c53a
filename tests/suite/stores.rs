//! What every store does. Each behaviour runs on files and on a real PostgreSQL.

use std::{path::Path, sync::Arc};

use helmline::{
    config::Environment,
    protocol::{ErrorCode, Failure},
    store::{ContentHash, Databases, FileStore, Filter, Journal, Query, Store, Stored, lookup},
};
use uuid::Uuid;

use crate::support::{postgres::Database, *};

const HEADER: &[u8] = b"{\"type\":\"helmline-journal\",\"version\":1}\n";
const HERE: &str = "/no/such/workspace";

/// Each behaviour gets two hosts, which have nothing in common but the store.
macro_rules! on_every_store {
    ($($behaviour:ident,)*) => {
        mod on_files {
            use super::*;
            $(#[tokio::test]
            async fn $behaviour() {
                let home = tempfile::tempdir().unwrap();
                super::$behaviour(&FileStore::new(home.path()), &FileStore::new(home.path())).await;
            })*
        }

        mod on_postgres {
            use super::*;
            $(#[tokio::test]
            async fn $behaviour() {
                let url = Database::new().url("");
                super::$behaviour(&*postgres_host(&url), &*postgres_host(&url)).await;
            })*
        }
    };
}

on_every_store! {
    rows_of_any_bytes_come_back_in_order_after_one_header,
    a_session_with_no_rows_leaves_nothing,
    a_session_has_one_writer_until_its_journal_is_dropped,
    a_chosen_id_is_taken_at_once_and_only_once,
    a_listing_describes_each_session,
    sessions_are_found_by_workspace_use_id_and_name,
    pages_hold_each_session_once_with_the_last_used_first,
    a_session_can_be_renamed_while_it_has_a_writer,
    contents_stay_with_their_session_until_it_is_deleted,
    a_subagents_journal_is_apart_from_its_parents_and_in_no_listing,
}

pub fn postgres_host(url: &str) -> Arc<dyn Store> {
    Databases::default().store(url, &mut Environment::default()).unwrap()
}

pub fn prompt_row(text: &str) -> Vec<u8> {
    let message = json!({"role": "user", "content": text});
    let row =
        json!({"type": "user", "uuid": new_id(), "timestamp": "2026-01-01T00:00:00Z", "cwd": HERE, "message": message});
    format!("{row}\n").into_bytes()
}

fn name_row(name: &str) -> Vec<u8> {
    format!("{}\n", json!({"type": "custom-title", "customTitle": name})).into_bytes()
}

pub async fn session_with(store: &dyn Store, rows: Vec<u8>) -> Arc<dyn Journal> {
    let journal = store.create(Path::new(HERE), None).await.unwrap();
    journal.append(rows).await.unwrap();
    journal
}

pub async fn stored(store: &dyn Store, id: Uuid) -> Stored {
    lookup::by_id(store, Path::new("/"), id).await.unwrap()
}

async fn close(store: &dyn Store, journal: Arc<dyn Journal>) -> Uuid {
    let id = journal.session_id();
    drop(journal);
    store.released().await;
    id
}

async fn ids(store: &dyn Store, cwd: Option<&str>, filter: Filter) -> Vec<Uuid> {
    let found = store.search(Query { cwd: cwd.map(Into::into), filter, after: None, limit: 100 }).await.unwrap();
    found.iter().map(|session| session.info.session_id).collect()
}

pub fn code<T>(outcome: Result<T, Failure>) -> Option<ErrorCode> {
    outcome.err().map(|failure| failure.code)
}

/// A file's time moves in ticks of some milliseconds.
async fn next_tick() {
    tokio::time::sleep(std::time::Duration::from_millis(15)).await;
}

async fn rows_of_any_bytes_come_back_in_order_after_one_header(one: &dyn Store, other: &dyn Store) {
    let appends =
        [(0..=255).chain([b'\n']).collect(), b"'); DROP TABLE x; -- \\x00\n".to_vec(), b"y\n".repeat(1 << 20)];
    let journal = session_with(one, appends[0].clone()).await;
    journal.append(appends[1].clone()).await.unwrap();
    journal.sync().await.unwrap();
    let session = stored(other, close(one, journal).await).await;
    let journal = other.open(&session).await.unwrap();
    journal.append(appends[2].clone()).await.unwrap();
    let expected = [HEADER, &appends.concat()].concat();
    assert!(journal.read().await.unwrap() == expected);
    assert!(one.read(&session).await.unwrap() == expected);
}

async fn a_session_with_no_rows_leaves_nothing(one: &dyn Store, other: &dyn Store) {
    for id in [None, Some(Uuid::new_v4())] {
        let journal = one.create(Path::new(HERE), id).await.unwrap();
        assert_eq!(journal.read().await.unwrap(), b"");
        assert!(ids(other, None, Filter::All).await.is_empty());
        let id = close(one, journal).await;
        assert_eq!(code(other.create(Path::new(HERE), Some(id)).await), None);
    }
}

async fn a_session_has_one_writer_until_its_journal_is_dropped(one: &dyn Store, other: &dyn Store) {
    let journal = session_with(one, prompt_row("first")).await;
    let session = stored(other, journal.session_id()).await;
    for host in [one, other] {
        assert_eq!(code(host.open(&session).await), Some(ErrorCode::SessionBusy));
        assert_eq!(code(host.delete(&session).await), Some(ErrorCode::SessionBusy));
    }
    drop(journal);
    close(one, one.open(&session).await.unwrap()).await;
    let rivals = futures_util::future::join_all([one, other, one, other].map(|host| host.open(&session))).await;
    assert_eq!(rivals.iter().filter(|opened| opened.is_ok()).count(), 1);
}

async fn a_chosen_id_is_taken_at_once_and_only_once(one: &dyn Store, other: &dyn Store) {
    let (here, id) = (Path::new(HERE), Some(Uuid::new_v4()));
    let journal = one.create(here, id).await.unwrap();
    assert_eq!(code(other.create(here, id).await), Some(ErrorCode::SessionBusy));
    journal.append(prompt_row("first")).await.unwrap();
    assert_eq!(Some(close(one, journal).await), id);
    assert_eq!(code(other.create(here, id).await), Some(ErrorCode::SessionExists));
}

async fn a_listing_describes_each_session(one: &dyn Store, other: &dyn Store) {
    let journal = session_with(one, name_row("Früh")).await;
    for text in ["a \0 and a 🦀", "second"] {
        journal.append(prompt_row(text)).await.unwrap();
    }
    let info = json!(stored(other, journal.session_id()).await.info);
    let size = journal.read().await.unwrap().len();
    let expected = json!({"name": "Früh", "first_prompt": "a \0 and a 🦀", "cwd": HERE, "size_bytes": size});
    assert_fields(&info, expected);
    assert_eq!(info["created_at"], 1_767_225_600_000_i64);
    assert!(info["last_modified"].as_i64().unwrap().abs_diff(jiff::Timestamp::now().as_millisecond()) < 3_600_000);
}

async fn sessions_are_found_by_workspace_use_id_and_name(one: &dyn Store, other: &dyn Store) {
    let asked = session_with(one, prompt_row("first")).await.session_id();
    next_tick().await;
    let named = session_with(one, name_row("Ä 100%_'")).await.session_id();
    assert_eq!(ids(other, Some(HERE), Filter::All).await, [named, asked]);
    assert_eq!(ids(other, Some(HERE), Filter::Used).await, [asked]);
    assert_eq!(ids(other, None, Filter::Name("ä 100%_'".into())).await, [named]);
    assert_eq!(ids(other, None, Filter::IdPrefix(asked.to_string()[..11].into())).await, [asked]);
    let misses = [
        (Some("/no/such"), Filter::All),
        (None, Filter::Name("%".into())),
        (None, Filter::Name("\0".into())),
        (None, Filter::IdPrefix("-".into())),
        (None, Filter::IdPrefix("a".repeat(40))),
    ];
    for (cwd, filter) in misses {
        assert!(ids(other, cwd, filter).await.is_empty());
    }
}

async fn pages_hold_each_session_once_with_the_last_used_first(one: &dyn Store, other: &dyn Store) {
    let mut journals = Vec::new();
    for _ in 0..5 {
        journals.insert(0, session_with(one, prompt_row("first")).await);
        next_tick().await;
    }
    journals.rotate_right(1);
    journals[0].append(prompt_row("used again")).await.unwrap();
    let page = async |after| other.search(Query { cwd: None, filter: Filter::All, after, limit: 2 }).await;
    let mut listed: Vec<Stored> = Vec::new();
    for expected in [2, 2, 1, 0] {
        let next = page(listed.last().map(|last| last.cursor.clone())).await.unwrap();
        assert_eq!(next.len(), expected);
        listed.extend(next);
    }
    assert!(listed.iter().map(|session| session.info.session_id).eq(journals.iter().map(|own| own.session_id())));
    assert_has(&page(Some("nonsense".into())).await.unwrap_err().message, "the cursor is not one");
}

async fn a_session_can_be_renamed_while_it_has_a_writer(one: &dyn Store, other: &dyn Store) {
    let journal = session_with(one, name_row("old")).await;
    let before = stored(other, journal.session_id()).await;
    next_tick().await;
    other.rename(&before, "New").await.unwrap();
    assert_eq!(stored(one, journal.session_id()).await.info.last_modified, before.info.last_modified);
    journal.append(prompt_row("later")).await.unwrap();
    assert_eq!(ids(one, None, Filter::Name("new".into())).await, [journal.session_id()]);
    assert!(ids(one, None, Filter::Name("old".into())).await.is_empty());
    let rows = String::from_utf8(journal.read().await.unwrap()).unwrap();
    assert!(rows.find("\"New\"").unwrap() < rows.find("later").unwrap());
}

async fn contents_stay_with_their_session_until_it_is_deleted(one: &dyn Store, other: &dyn Store) {
    let (journal, versions) = (session_with(one, prompt_row("first")).await, [vec![], vec![0, 255, b'\\']]);
    for contents in versions.iter().chain(&versions) {
        journal.save_contents(ContentHash::of(contents), contents.clone()).await.unwrap();
    }
    let session = stored(other, close(one, journal).await).await;
    let journal = other.open(&session).await.unwrap();
    for contents in &versions {
        assert_eq!(journal.load_contents(ContentHash::of(contents)).await.unwrap().as_ref(), Some(contents));
    }
    let id = journal.session_id();
    drop(journal);
    other.delete(&session).await.unwrap();
    assert!(ids(one, None, Filter::All).await.is_empty());
    assert!(one.open(&session).await.is_err() && one.read(&session).await.is_err());
    let successor = one.create(Path::new(HERE), Some(id)).await.unwrap();
    assert_eq!(successor.load_contents(ContentHash::of(&versions[1])).await.unwrap(), None);
    assert_eq!(successor.read().await.unwrap(), b"");
}

async fn a_subagents_journal_is_apart_from_its_parents_and_in_no_listing(one: &dyn Store, other: &dyn Store) {
    let (own, rows) = (prompt_row("first"), [name_row("inner"), prompt_row("task")].concat());
    let parent = session_with(one, own.clone()).await;
    for agent in ["a", "b"] {
        let sidechain = parent.sidechain(agent, json!({"description": "a \0"})).await.unwrap();
        sidechain.append(rows.clone()).await.unwrap();
        assert_eq!(sidechain.read().await.unwrap(), [HEADER, &rows].concat());
    }
    assert_eq!(parent.read().await.unwrap(), [HEADER, &own].concat());
    let session = stored(other, close(one, parent).await).await;
    assert_eq!((&session.info.name, session.info.size_bytes as usize), (&None, HEADER.len() + own.len()));
    assert_eq!(ids(other, None, Filter::All).await, [session.info.session_id]);
}
