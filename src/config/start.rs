//! Which session to open.

use uuid::Uuid;

use crate::protocol::{Failure, Options};

const MAX_NAME_BYTES: usize = 256;

#[derive(Debug, Clone, PartialEq)]
pub struct Start {
    /// For a new session or a fork. By default a random one.
    pub new_id: Option<Uuid>,
    pub resume: Option<Resume>,
    pub name: Option<String>,
    pub persist: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Resume {
    /// An id, the start of one, or a name. `None` means the workspace's last used session.
    pub wanted: Option<String>,
    pub fork: bool,
    pub at: Option<String>,
    pub drops_turn: Option<String>,
    pub ignores_stale_files: bool,
}

impl Start {
    pub(super) fn resolve(options: &Options) -> Result<Self, Failure> {
        let is_on = |switch: Option<bool>| switch == Some(true);
        let (resumes, fork) = (options.resume.is_some() || is_on(options.r#continue), is_on(options.fork_session));
        let mistakes = [
            (options.resume.is_some() && is_on(options.r#continue), "give --continue or --resume, not both"),
            (
                resumes && !fork && options.session_id.is_some(),
                "--session-id names a new session; to resume under it, add --fork-session",
            ),
            (
                !resumes && (fork || options.resume_session_at.is_some()),
                "--fork-session and --resume-session-at need --resume or --continue",
            ),
            (
                is_on(options.session_mirror) && is_on(options.no_session_persistence),
                "--session-mirror needs a stored session",
            ),
            (
                is_on(options.session_mirror) && options.session_store.as_ref().is_some_and(|url| !url.is_empty()),
                "give --session-mirror or --session-store, not both",
            ),
            (
                options.resume_drops_turn.is_some() && options.resume_session_at.is_none(),
                "--resume-drops-turn needs --resume-session-at",
            ),
        ];
        if let Some((_, message)) = mistakes.into_iter().find(|(made, _)| *made) {
            return Err(Failure::invalid_option(message));
        }
        let resume = resumes.then(|| Resume {
            wanted: options.resume.clone(),
            fork,
            at: options.resume_session_at.clone(),
            drops_turn: options.resume_drops_turn.clone(),
            ignores_stale_files: is_on(options.resume_ignore_stale),
        });
        let name = options.name.as_deref().map(checked_name).transpose()?;
        Ok(Self { new_id: options.session_id, resume, name, persist: !is_on(options.no_session_persistence) })
    }
}

/// Options that say which session is meant. They are no default for another session, and no setting.
pub(super) const SESSION_CHOICE: [&str; 7] =
    ["resume", "continue", "session_id", "fork_session", "resume_session_at", "resume_drops_turn", "name"];

/// Whether the options say which session is meant.
pub fn names_a_session(options: &Options) -> bool {
    options.resume.is_some() || options.session_id.is_some() || options.r#continue == Some(true)
}

pub fn without_session_choice(mut options: Options) -> Result<Options, Failure> {
    super::layers::remove(&mut options, |name| SESSION_CHOICE.contains(&name))?;
    Ok(options)
}

pub fn checked_name(name: &str) -> Result<String, Failure> {
    let name = name.trim();
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(Failure::invalid_option("a session's name must be one line of 1 to 256 bytes"));
    }
    Ok(name.into())
}
