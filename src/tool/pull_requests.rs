//! Noticing that a command has created a pull request, so that `--from-pr` finds the session.

use std::{path::Path, sync::Weak};

use crate::{
    permission::shell::{self, Command, Word},
    store::{Journal, PullRequest},
    support::{task::blocking, text},
};

const CREATORS: [(&str, &[&str]); 5] = [
    ("gh", &["pr", "create"]),
    ("gh", &["pr", "new"]),
    ("glab", &["mr", "create"]),
    ("glab", &["mr", "new"]),
    ("hub", &["pull-request"]),
];
const MAX_LINKS: usize = 20;
const MAX_LOG_BYTES: usize = 32 << 20;

pub(super) async fn link(command: &str, stdout: &str, journal: &Weak<dyn Journal>) {
    let Some(journal) = journal.upgrade().filter(|_| creates_one(command)) else { return };
    // These programs print the new URL on a line of its own. Otherwise the script has wrapped it in words.
    let alone = stdout.lines().map(str::trim).filter(|line| !line.contains(' ')).filter_map(PullRequest::at);
    let mut created: Vec<PullRequest> = alone.take(MAX_LINKS).collect();
    if created.is_empty() {
        let words = stdout.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_ascii_alphanumeric()));
        created.extend(words.rev().find_map(PullRequest::at));
    }
    let rows: Vec<u8> = created.into_iter().flat_map(|link| link.row(journal.session_id())).collect();
    // The command has run, so its result stands.
    if !rows.is_empty()
        && let Err(failure) = journal.append(rows).await
    {
        tracing::warn!(%failure, "cannot link the session to its pull request");
    }
}

/// The same for a command that ran in the background.
pub(super) async fn link_from_log(command: &str, log: &Path, journal: &Weak<dyn Journal>) {
    if creates_one(command) {
        let log = log.to_owned();
        link(command, &blocking(move || text::read_file(&log, MAX_LOG_BYTES)).await.unwrap_or_default(), journal).await;
    }
}

fn creates_one(script: &str) -> bool {
    let is_creator = |command: &Command| {
        let words: Vec<&str> = command.words.iter().map(Word::text).collect();
        // Flags such as `--repo NAME` may stand between them.
        let has_in_order = |wanted: &[&str]| {
            let mut rest = words.iter();
            wanted.iter().all(|word| rest.any(|given| given == word))
        };
        CREATORS.iter().any(|(program, wanted)| command.program() == *program && has_in_order(wanted))
    };
    // Nearly every command is spared the parse.
    let may = CREATORS.iter().any(|(program, wanted)| wanted.iter().chain([program]).all(|word| script.contains(word)));
    may && shell::analyze(script).commands.iter().any(is_creator)
}
