//! A session's environment variables, and which of them are secret.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::credentials::StoredKeys;
use crate::protocol::Failure;

/// Variables that hold helmline's own credentials.
const CREDENTIALS: [&str; 17] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "MINIMAX_API_KEY",
    "DASHSCOPE_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "OLLAMA_API_KEY",
    "LOCAL_API_KEY",
    "HELMLINE_SERVER_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_SESSION_ACCESS_TOKEN",
    "HELMLINE_SESSION_STORE",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
];

/// Shorter values are placeholders such as `none`; hiding those would garble ordinary text.
const MIN_SECRET_BYTES: usize = 16;

/// The process's variables, which all sessions share, with one session's changes on top.
#[derive(Clone, Default)]
pub struct Environment {
    inherited: Arc<BTreeMap<OsString, OsString>>,
    changes: Arc<BTreeMap<String, Option<String>>>,
    passed_on: Arc<[String]>,
    stored_keys: Arc<StoredKeys>,
    /// More variables that hold credentials.
    secret_names: Arc<[String]>,
    /// Credentials that are in no variable, such as a key that was rotated out and may still be valid.
    other_secrets: Arc<Vec<String>>,
}

impl Environment {
    pub const HIDDEN: &str = "[credential hidden]";

    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self { inherited: Arc::new(variables.into_iter().collect()), ..Self::default() }
    }

    /// A copy whose commands may see the credentials in `names`.
    pub fn passing(&self, names: Vec<String>) -> Self {
        Self { passed_on: names.into(), ..self.clone() }
    }

    pub fn with_stored_keys(&self, keys: StoredKeys) -> Self {
        Self { stored_keys: Arc::new(keys), ..self.clone() }
    }

    pub(super) fn with_secrets(self, names: Vec<String>, values: Vec<String>) -> Self {
        Self { secret_names: names.into(), other_secrets: Arc::new(values), ..self }
    }

    /// Makes credentials of `url`, of its password, and of every variable that holds the URL, such as DATABASE_URL.
    pub fn keep_secret(&mut self, url: &str, password: Option<&str>) {
        let holders = self.for_children().filter(|(_, value)| value.to_string_lossy().contains(url));
        let names = holders.filter_map(|(name, _)| Some(name.to_str()?.to_owned()));
        self.secret_names = names.chain(self.secret_names.iter().cloned()).collect();
        Arc::make_mut(&mut self.other_secrets).extend([url].into_iter().chain(password).map(Into::into));
    }

    pub fn stored_key(&self, provider: &str) -> Option<&str> {
        self.stored_keys.get(provider).map(String::as_str)
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = match self.changes.get(name) {
            Some(changed) => changed.as_deref(),
            None => self.inherited.get(OsStr::new(name))?.to_str(),
        };
        value.map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| !matches!(value, "0" | "false"))
    }

    pub fn user_home(&self) -> Option<PathBuf> {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir)
    }

    /// `path`, with the user's home folder for a leading `~`.
    pub fn expand_home(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").ok().and_then(|rest| Some(self.user_home()?.join(rest))).unwrap_or_else(|| path.into())
    }

    pub fn launched_by_claude_sdk(&self) -> bool {
        self.get("CLAUDE_CODE_ENTRYPOINT").is_some()
    }

    /// Applies all of `changes`, or none. `None` removes a variable.
    pub fn update(&mut self, changes: impl IntoIterator<Item = (String, Option<String>)>) -> Result<(), Failure> {
        let changes: Vec<_> = changes.into_iter().collect();
        for (name, value) in &changes {
            if name.is_empty() || name.contains(['=', '\0']) || value.as_ref().is_some_and(|text| text.contains('\0')) {
                let rule = "a name cannot be empty or hold '=', and neither name nor value can hold NUL";
                return Err(Failure::invalid_option(format!("cannot set the variable {name:?}: {rule}")));
            }
        }
        for (name, value) in changes {
            let former = self.get(&name).filter(|_| self.withholds(name.as_ref())).map(str::to_owned);
            if let Some(former) = former.filter(|former| !self.other_secrets.contains(former)) {
                Arc::make_mut(&mut self.other_secrets).push(former);
            }
            Arc::make_mut(&mut self.changes).insert(name, value);
        }
        Ok(())
    }

    /// What a child process gets.
    pub fn for_children(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let is_changed = |name: &OsStr| name.to_str().is_some_and(|name| self.changes.contains_key(name));
        let inherited = self.inherited.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()));
        let changed = self.changes.iter().filter_map(|(name, value)| Some((name.as_ref(), value.as_ref()?.as_ref())));
        inherited.filter(move |(name, _)| !is_changed(name)).chain(changed).filter(|(name, _)| !self.withholds(name))
    }

    /// Replaces our credentials in text that is about to be shown or stored.
    pub fn hide_secrets(&self, text: &mut String) {
        let others = self.other_secrets.iter().chain(self.stored_keys.values()).map(String::as_str);
        for secret in self.withheld().filter_map(|name| self.get(name)).chain(others) {
            // The two ends of a URL, such as `?sslmode=require`, are ordinary text.
            if secret.contains("://") {
                if text.contains(secret) {
                    *text = text.replace(secret, Self::HIDDEN);
                }
            } else if secret.len() >= MIN_SECRET_BYTES && secret.is_ascii() {
                hide(secret, text);
            }
        }
    }

    fn withholds(&self, name: &OsStr) -> bool {
        self.withheld().any(|secret| name == secret)
    }

    fn withheld(&self) -> impl Iterator<Item = &str> {
        let all = CREDENTIALS.into_iter().chain(self.secret_names.iter().map(String::as_str));
        all.filter(|name| !self.passed_on.iter().any(|passed| passed == name))
    }
}

/// Also hides what is left of `secret` where output was cut inside it.
fn hide(secret: &str, text: &mut String) {
    for anchor in [0, secret.len() - MIN_SECRET_BYTES] {
        let (before, from_anchor) = secret.split_at(anchor);
        let (mut hidden, mut rest) = (String::new(), text.as_str());
        while let Some(found) = rest.find(&from_anchor[..MIN_SECRET_BYTES]) {
            let (head, tail) = rest.split_at(found);
            let back = head.bytes().rev().zip(before.bytes().rev()).take_while(|(a, b)| a == b).count();
            let forward = tail.bytes().zip(from_anchor.bytes()).take_while(|(a, b)| a == b).count();
            hidden.extend([&head[..found - back], Environment::HIDDEN]);
            rest = &tail[forward..];
        }
        if !hidden.is_empty() {
            *text = hidden + rest;
        }
    }
}

/// Values stay out of logs.
impl std::fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Environment").finish_non_exhaustive()
    }
}
