//! `helmline plugin`: the folders under `options.plugin_dir` in settings files.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use super::config_file::{ConfigFile, Places, Workdir, only_holder};
use crate::{
    cli::console::{self, printable, say},
    config::{self, Config, Plugin},
    extension::hooks::Hooks,
    process::{files::Readers, json_file},
    protocol::{Destination, Failure, Options},
};

const PARTS: [&str; 6] =
    [".claude-plugin/plugin.json", "skills", "commands", "agents", "hooks/hooks.json", ".mcp.json"];

#[derive(Debug, clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Have sessions load the plugin in a folder, which stays where it is. Its hooks and servers will run
    Add {
        /// The plugin's folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The settings file: the home folder's, .claude/settings.json or .claude/settings.local.json
        #[arg(short, long, default_value = "user")]
        scope: Scope,
        #[command(flatten)]
        workdir: Workdir,
    },
    /// List the plugins that settings name
    List(Workdir),
    /// Take a plugin out of the settings; its folder stays
    Remove {
        /// Its name, or its folder
        #[arg(value_name = "NAME|DIR")]
        plugin: String,
        /// Needed only if several settings files have it
        #[arg(short, long)]
        scope: Option<Scope>,
        #[command(flatten)]
        workdir: Workdir,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(in crate::cli) enum Scope {
    User,
    Project,
    Local,
}

/// A settings file.
struct Shelf {
    scope: Scope,
    file: ConfigFile,
    /// What its relative paths start at.
    root: PathBuf,
}

pub(super) fn run(command: Command) -> Result<u8, Failure> {
    match command {
        Command::Add { folder, scope, workdir } => add(&folder, scope, &Places::find(&workdir)?),
        Command::List(workdir) => list(&Places::find(&workdir)?),
        Command::Remove { plugin, scope, workdir } => remove(&plugin, scope, &Places::find(&workdir)?),
    }
}

fn add(folder: &Path, scope: Scope, places: &Places) -> Result<u8, Failure> {
    let plugin = checked(folder, places)?;
    let (Shelf { file, root, .. }, name) = (Shelf::new(scope, &places.cwd, places), printable(&plugin.name));
    // A path inside the workspace then holds in every clone.
    let inner = plugin.root.strip_prefix(&root).ok().filter(|_| scope != Scope::User);
    let entry = inner.map_or(plugin.root.clone(), |inner| Path::new(".").join(inner));
    file.edit(|settings| {
        let entries = entries_in(settings)?;
        let mut others = entries.iter().filter_map(|entry| Plugin::open(&root.join(entry.as_str()?)).ok());
        match others.find(|other| other.name == plugin.name) {
            None => entries.push(serde_json::to_value(&entry)?),
            Some(same) if same.root == plugin.root => {}
            Some(_) => return Err(io::Error::other(format!("it has another plugin named {name}; remove that first"))),
        }
        Ok(())
    })?;
    console::print(&format!("Added the plugin {name} to {}.{}\n", file.path.display(), file.condition()))
}

/// Reads it as a session would, since a plugin that cannot be read stops every session from starting.
fn checked(folder: &Path, places: &Places) -> Result<Plugin, Failure> {
    let plugin = Plugin::open(folder).map_err(|failure| {
        Failure::invalid_option(format!("{failure}. A plugin is a folder; there are no marketplaces"))
    })?;
    if !PARTS.iter().any(|part| plugin.root.join(part).exists()) {
        return Err(Failure::invalid_option(format!("{} has none of {}", plugin.root.display(), PARTS.join(", "))));
    }
    let alone = Options { bare: Some(true), plugin_dir: Some(vec![plugin.root.clone()]), ..Options::default() };
    let config = Config::resolve(alone, &places.env)?;
    Hooks::default().add_commands(&config.extensions.hooks)?;
    config.notices.iter().for_each(|notice| say(notice));
    Ok(plugin)
}

fn list(places: &Places) -> Result<u8, Failure> {
    let mut rows = Vec::new();
    for shelf in Shelf::all(places) {
        let condition = if shelf.scope == Scope::User { "" } else { ", if trusted" };
        let scope = format!("{:?}{condition}", shelf.scope).to_lowercase();
        for entry in shelf.entries()? {
            let place = match Plugin::open(&shelf.root.join(&entry)) {
                Ok(plugin) => plugin.root.display().to_string(),
                Err(failure) => super::redact::failure(failure).message,
            };
            rows.push([shelf.name_of(&entry), scope.clone(), place]);
        }
    }
    if rows.is_empty() {
        say("no settings here name a plugin; add one with `helmline plugin add DIR`");
    }
    console::print(&console::table(rows))
}

fn remove(wanted: &str, scope: Option<Scope>, places: &Places) -> Result<u8, Failure> {
    let folder = Path::new(wanted).canonicalize().or_else(|_| std::path::absolute(wanted)).ok();
    let mut holders = Vec::new();
    for shelf in Shelf::all(places).filter(|shelf| scope.is_none_or(|wanted| wanted == shelf.scope)) {
        let mut entries = shelf.entries()?;
        entries.retain(|entry| shelf.name_of(entry) == wanted || Some(shelf.root.join(entry)) == folder);
        holders.extend((!entries.is_empty()).then_some((shelf.file, entries)));
    }
    let what = format!("the plugin {}", printable(wanted));
    let (file, unwanted) = only_holder(holders, &what)?;
    let stays = |entry: &Value| !unwanted.iter().any(|unwanted| entry == unwanted);
    file.edit(|settings| entries_in(settings).map(|entries| entries.retain(stays)))?;
    console::print(&format!("Removed {what} from {}.\n", file.path.display()))
}

fn entries_in(settings: &mut Map<String, Value>) -> io::Result<&mut Vec<Value>> {
    let entries = json_file::object_at(settings, "options")?.entry("plugin_dir").or_insert(Value::Array(Vec::new()));
    entries.as_array_mut().ok_or_else(|| io::Error::other("options.plugin_dir is not a list"))
}

impl Shelf {
    fn new(scope: Scope, folder: &Path, places: &Places) -> Self {
        let path = |destination| config::settings_path(destination, folder, &places.home).unwrap_or_default();
        let (file, root) = match scope {
            Scope::User => (ConfigFile::of_user(path(Destination::UserSettings), Readers::UserIfNew), &*places.home),
            Scope::Project => (places.project_file(path(Destination::ProjectSettings)), folder),
            Scope::Local => (places.project_file(path(Destination::LocalSettings)), folder),
        };
        Self { scope, file, root: root.into() }
    }

    fn all(places: &Places) -> impl Iterator<Item = Self> {
        let in_folder =
            move |folder: &PathBuf| [Scope::Project, Scope::Local].map(|scope| Self::new(scope, folder, places));
        let user = Self::new(Scope::User, &places.cwd, places);
        // In the user's home folder, the project's file may be the user's own.
        let users_path = user.file.path.clone();
        [user]
            .into_iter()
            .chain(places.folders.iter().flat_map(in_folder).filter(move |own| own.file.path != users_path))
    }

    fn entries(&self) -> Result<Vec<String>, Failure> {
        let settings: Value = config::read_json(&self.file.path)?;
        let entries = settings["options"]["plugin_dir"].as_array().into_iter().flatten();
        Ok(entries.filter_map(Value::as_str).map(Into::into).collect())
    }

    /// One whose folder has gone goes by that folder's name.
    fn name_of(&self, entry: &str) -> String {
        let folder = self.root.join(entry);
        Plugin::open(&folder).map_or(folder.file_name().unwrap_or_default().display().to_string(), |plugin| plugin.name)
    }
}
