//! Telling the model what has changed around it.

use super::{note, prompt::COMMAND_NOTE, turn::Turn};
use crate::{history, protocol::PermissionMode, store::Entry};

const SITUATION_START: &str = "Workspace: ";
const SANDBOX_NOTE: &str = " Commands run in a sandbox: they write only here and in $TMPDIR, and have no network.";
const PLANNING: &str = " Plan mode is on: investigate and propose a plan, and change nothing.";
const NO_LONGER_PLANNING: &str = " Plan mode is off.";

impl Turn<'_> {
    /// What has changed since the last request. The tools can change inside a turn, when the host adds a rule.
    pub(super) fn news(&mut self) -> Vec<Entry> {
        self.agent
            .servers()
            .flat_map(|servers| servers.take_warnings())
            .for_each(|warning| self.agent.outbox.warn(warning));
        let of_tools = self.agent.workspace.news().into_iter().map(|news| note(&news));
        self.new_epoch().into_iter().chain(self.new_situation()).chain(of_tools).collect()
    }

    /// What changes from day to day goes in a message, since a change to the system prompt would lose the cache.
    fn new_situation(&mut self) -> Option<Entry> {
        let speaks_of_plans = |told: &String| told.ends_with(PLANNING) || told.ends_with(NO_LONGER_PLANNING);
        let plan = match self.agent.mode() {
            PermissionMode::Plan => PLANNING,
            _ if self.conversation.situation.as_ref().is_some_and(speaks_of_plans) => NO_LONGER_PLANNING,
            _ => "",
        };
        let (cwd, system) = (self.agent.config.cwd.display(), std::env::consts::OS);
        let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
        let confined = if self.agent.config.permissions.sandbox { SANDBOX_NOTE } else { "" };
        let situation = format!("{SITUATION_START}{cwd} ({system}). Date: {today} UTC.{confined}{plan}");
        let is_news = self.conversation.situation.replace(situation.clone()).as_ref() != Some(&situation);
        is_news.then(|| note(&situation))
    }
}

/// What a note told the model of its situation, if it is such a note.
pub(super) fn situation_in(text: &str) -> Option<&str> {
    history::note::unwrap(text).filter(|told| told.starts_with(SITUATION_START))
}

/// Whether it is a note that is neither the situation nor part of a prompt.
pub(super) fn is_news(text: &str) -> bool {
    history::note::unwrap(text)
        .is_some_and(|told| !told.starts_with(COMMAND_NOTE) && !told.starts_with(SITUATION_START))
}
