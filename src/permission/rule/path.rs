//! Patterns on paths, as in `.gitignore`: `//x` is absolute, `~/x` is in the home folder, `/x` starts at the folder
//! of the settings, and a name with no slash matches at any depth. A folder's pattern covers all below it.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::{
    config::RuleText,
    permission::path::{Target, real_path},
    protocol::Behavior,
};

#[derive(Debug, Clone)]
pub(super) struct PathPattern {
    /// Where it starts, with the pattern's leading plain names.
    bases: Vec<PathBuf>,
    rest: Option<Arc<Rest>>,
    /// For a name with no slash: what it would be directly in the base.
    floating: Option<PathBuf>,
    restricts: bool,
    /// A link in the repository must not move an allow rule elsewhere; one that the user named may.
    follows_links: bool,
}

#[derive(Debug)]
struct Rest {
    /// The pattern, and if it has brackets, the one in which they are part of a name, as in `app/[id]`.
    globs: Vec<Glob>,
    /// Compiled on first use, which keeps long rule lists off the start.
    compiled: OnceLock<Vec<GlobMatcher>>,
}

/// A pattern with its links followed, as they are now.
pub struct PathMatcher(PathPattern);

impl PathPattern {
    pub fn parse(content: &str, rule: &RuleText, user_home: &Path) -> Result<Self, String> {
        let content = &as_meant(content);
        if content.starts_with('$') || content.replace("[,]", "").contains(',') && !content.contains('{') {
            return Err(
                "a path can hold no variable and no list; give one rule for each path, and write a comma as [,]".into(),
            );
        }
        if content.starts_with('!') {
            return Err("a path cannot be negated; use another list".into());
        }
        let restricts = rule.behavior != Behavior::Allow;
        let (starts, pattern): (Vec<&Path>, &str) = match content.split_once('/') {
            Some(("", rest)) if rest.starts_with('/') => (vec!["/".as_ref()], rest),
            // People who deny /etc/passwd mean the absolute path.
            Some(("", rest)) if restricts => (vec![&rule.root, "/".as_ref()], rest),
            Some(("", rest)) => (vec![&rule.root], rest),
            Some(("~", rest)) => (vec![user_home], rest),
            _ if content == "~" => (vec![user_home], ""),
            _ => (vec![&rule.cwd], content),
        };
        let name = content.trim_end_matches('/');
        let name = name.strip_prefix("**/").unwrap_or(name);
        let floats = !name.contains('/') && !matches!(name, "" | "." | ".." | "~" | "**");
        let pattern = if floats { format!("**/{name}") } else { pattern.trim_matches('/').into() };
        let parts: Vec<&str> = pattern.split('/').collect();
        let (plain, rest) =
            parts.split_at(parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).count());
        let glob =
            |text: String| GlobBuilder::new(&text).literal_separator(true).build().map_err(|error| error.to_string());
        let written = rest.join("/");
        let readings = [written.contains('[').then(|| written.replace('[', "[[]")), Some(written)];
        let rest = match rest {
            [] | ["**"] => None,
            _ => Some(Arc::new(Rest {
                globs: readings.into_iter().flatten().map(glob).collect::<Result<_, _>>()?,
                compiled: OnceLock::new(),
            })),
        };
        let base = |start: &Path| Target::lexical(&start.join(plain.join("/")));
        Ok(Self {
            floating: floats.then(|| rule.cwd.join(name)),
            follows_links: restricts || content.starts_with("//") || content.starts_with('~'),
            bases: starts.into_iter().map(base).collect(),
            rest,
            restricts,
        })
    }

    pub fn matcher(&self) -> PathMatcher {
        let mut pattern = self.clone();
        if self.follows_links {
            pattern.bases.extend(
                self.bases.iter().filter_map(|base| real_path(base).ok()).filter(|real| !self.bases.contains(real)),
            );
        }
        pattern.floating = self.floating.as_deref().filter(|_| self.restricts).and_then(|path| real_path(path).ok());
        PathMatcher(pattern)
    }
}

impl PathMatcher {
    pub fn matches(&self, path: &Path) -> bool {
        let PathPattern { bases, rest, floating, .. } = &self.0;
        let fits = |below: &Path| {
            let Some(rest) = rest else { return true };
            let globs = rest.compiled.get_or_init(|| rest.globs.iter().map(Glob::compile_matcher).collect());
            below.ancestors().any(|part| !part.as_os_str().is_empty() && globs.iter().any(|glob| glob.is_match(part)))
        };
        match floating {
            // A denied name is denied in other folders too, from where their path parts from the workspace's.
            Some(direct) => {
                let shared = |base: &PathBuf| base.ancestors().find_map(|shared| path.strip_prefix(shared).ok());
                path.starts_with(direct) || bases.iter().filter_map(shared).any(fits)
            }
            None => bases.iter().filter_map(|base| path.strip_prefix(base).ok()).any(fits),
        }
    }

    /// Whether all that it can match is inside `folder`.
    pub fn starts_below(&self, folder: &Path) -> bool {
        self.0.bases.iter().any(|base| base.starts_with(folder))
    }

    /// For a deny or ask rule.
    pub fn touches(&self, target: &Target) -> bool {
        self.matches(&target.real) || target.named != target.real && self.matches(&target.named)
    }
}

/// The pattern that matches this path alone.
pub fn escape_path(path: &Path) -> String {
    globset::escape(&path.to_string_lossy()).replace(',', "[,]")
}

/// Spellings that people borrow from other kinds of rules, and that would otherwise match nothing.
fn as_meant(content: &str) -> String {
    let content = ["file_path=", "path="]
        .iter()
        .find_map(|key| content.strip_prefix(key))
        .unwrap_or(content)
        .trim_matches(['"', '\'']);
    let content = content.strip_suffix(":*").map_or_else(|| content.to_owned(), |start| format!("{start}*"));
    ["$HOME/", "${HOME}/"].iter().find_map(|home| Some(format!("~/{}", content.strip_prefix(home)?))).unwrap_or(content)
}
