//! Finding skills, commands, agents and output styles in the user's folder, the repository and plugins.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    AgentKind, Library, Skill, agents,
    document::{Document, Source},
};
use crate::{
    config::{Config, Plugin, no_effect_notice, untrusted_notice},
    permission::ReadFilter,
};

const MAX_DEPTH: usize = 8;
/// Of files and folders under one place.
const MAX_ENTRIES: usize = 10_000;
/// Keys that would change what a skill or an agent does.
const UNSUPPORTED_IN_SKILLS: [&str; 4] = ["hooks", "model", "context", "effort"];
const UNSUPPORTED_IN_AGENTS: [&str; 2] = ["isolation", "memory"];

/// One place that holds such files.
struct Shelf<'a> {
    root: PathBuf,
    plugin: Option<&'a Plugin>,
    /// The repository's folder, unless it is trusted.
    boundary: Option<&'a Path>,
    denied: &'a ReadFilter,
}

/// A later shelf replaces an earlier one's item of the same name.
pub(super) fn fill(library: &mut Library, config: &Config, denied: &ReadFilter) {
    let (discovery, shelf) = (&config.discovery, |root, plugin, boundary| Shelf { root, plugin, boundary, denied });
    let mut shelves = Vec::from_iter(discovery.user.then(|| shelf(config.home.clone(), None, None)));
    for folder in discovery.folders.iter().filter(|folder| discovery.project && folder.join(".claude") != config.home) {
        let repository = discovery.folders.first().filter(|_| !discovery.trusted);
        shelves.push(shelf(folder.join(".claude"), None, repository.map(PathBuf::as_path)));
    }
    shelves.extend(config.extensions.plugins.iter().map(|plugin| shelf(plugin.root.clone(), Some(plugin), None)));
    for shelf in shelves.iter().filter(|shelf| shelf.root.is_dir()) {
        if config.extensions.has_slash_commands {
            shelf.each("commands", library, |library, name, document, source| {
                shelf.add_skill(library, Skill::new(name, false, document, source), document)
            });
            shelf.each("skills", library, |library, name, document, source| {
                shelf.add_skill(library, Skill::new(name, true, document, source), document)
            });
        }
        shelf.each("agents", library, |library, name, document, _| shelf.add_agent(library, name, document));
        shelf.each("output-styles", library, |library, name, document, _| {
            library.output_styles.insert(name, document.body.clone());
            Ok(())
        });
    }
}

impl Shelf<'_> {
    /// Calls `add` with each item's name. A file that cannot be used is left out, with a notice.
    fn each(
        &self,
        part: &str,
        library: &mut Library,
        add: impl Fn(&mut Library, String, &Document, Source) -> Result<(), String>,
    ) {
        for place in self.plugin.map_or_else(|| vec![self.root.join(part)], |plugin| plugin.places(part)) {
            let (mut files, mut room) = (Vec::new(), MAX_ENTRIES);
            find(&place, part == "skills", 0, &mut room, &mut files);
            library
                .notices
                .extend((room == 0).then(|| format!("only {MAX_ENTRIES} entries of {} were read", place.display())));
            for path in files {
                let source = Source { path: path.clone(), boundary: self.boundary.map(Into::into) };
                let document = self
                    .read(&source)
                    .and_then(|document| add(library, self.name(part, &place, &path, &document), &document, source));
                library
                    .notices
                    .extend(document.err().map(|reason| format!("{} was left out: {reason}", path.display())));
            }
        }
    }

    fn read(&self, source: &Source) -> Result<Document, String> {
        if self.denied.hides_what_leads_to(&source.path) {
            return Err("a permission rule covers it".into());
        }
        source.read().map_err(|error| error.to_string())
    }

    fn name(&self, part: &str, place: &Path, path: &Path, document: &Document) -> String {
        let stem = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
        let name = match part {
            "commands" if path != place => {
                path.strip_prefix(place).unwrap_or(path).with_extension("").display().to_string().replace('/', ":")
            }
            "skills" => path.parent().and_then(Path::file_name).unwrap_or_default().display().to_string(),
            "commands" => stem(path),
            _ => document.text("name").unwrap_or_else(|| stem(path)),
        };
        self.plugin.map_or(name.clone(), |plugin| format!("{}:{name}", plugin.name))
    }

    /// The user counts on their own item, and on how it restricts.
    fn check_replaces(&self, is_the_users: bool) -> Result<(), String> {
        if is_the_users && self.boundary.is_some() {
            return Err("you have one of that name, which a repository replaces only with --trust".into());
        }
        Ok(())
    }

    fn add_skill(&self, library: &mut Library, mut skill: Skill, document: &Document) -> Result<(), String> {
        self.check_replaces(library.skills.get(&skill.command.name).is_some_and(Skill::is_the_users))?;
        let about = format!("/{}", skill.command.name);
        skill.notices.extend(unsupported_notice(&about, document, &UNSUPPORTED_IN_SKILLS));
        if self.boundary.is_some() && !std::mem::take(&mut skill.rules.allow).is_empty() {
            skill.notices.push(untrusted_notice(&about, "allowed-tools"));
        }
        (skill.plugin_root, skill.is_trusted) =
            (self.plugin.map(|plugin| plugin.root.clone()), self.boundary.is_none());
        skill.put_folders_in_rules();
        library.skills.insert(skill.command.name.clone(), skill);
        Ok(())
    }

    fn add_agent(&self, library: &mut Library, name: String, document: &Document) -> Result<(), String> {
        if name.eq_ignore_ascii_case("README") {
            return Ok(());
        }
        self.check_replaces(library.agents.get(&name).is_some_and(AgentKind::is_the_users))?;
        let mut definition = agents::define(document)?;
        library.notices.extend(unsupported_notice(&format!("the agent {name}"), document, &UNSUPPORTED_IN_AGENTS));
        if self.boundary.is_some() {
            let own_servers = definition.mcp_servers.take().into_iter().flatten().any(|server| server.is_object());
            let skipped = [("hooks", definition.hooks.take().is_some()), ("MCP servers", own_servers)];
            let skipped = skipped.into_iter().filter(|(_, had)| *had);
            library.notices.extend(skipped.map(|(what, _)| untrusted_notice(&format!("the agent {name}"), what)));
        }
        library.agents.insert(name, AgentKind { definition, is_trusted: self.boundary.is_none() });
        Ok(())
    }
}

fn unsupported_notice(about: &str, document: &Document, keys: &[&str]) -> Option<String> {
    let present = keys.iter().filter(|key| document.value(key).is_some());
    no_effect_notice(about, &Vec::from_iter(present.map(|key| key.to_string())))
}

pub fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    find(folder, false, 0, &mut { MAX_ENTRIES }, &mut found);
    found
}

/// The Markdown files at or under `path`, or with `skills` each folder's SKILL.md.
fn find(path: &Path, skills: bool, depth: usize, room: &mut usize, found: &mut Vec<PathBuf>) {
    let is_markdown = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    if is_markdown && !skills {
        return found.push(path.into());
    }
    let listed = fs::read_dir(path).into_iter().flatten().flatten().take(*room);
    let mut entries: Vec<PathBuf> = listed.map(|entry| entry.path()).collect();
    *room -= entries.len();
    let is_skill = |entry: &&PathBuf| entry.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"));
    if let Some(skill) = entries.iter().find(is_skill).filter(|_| skills) {
        return found.push(skill.clone());
    }
    entries.sort();
    entries.iter().filter(|_| depth < MAX_DEPTH).for_each(|entry| find(entry, skills, depth + 1, room, found));
}
