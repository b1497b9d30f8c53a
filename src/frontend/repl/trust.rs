//! The question whether to trust a repository.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{Break, console::Console};
use crate::{
    config::trust,
    frontend::terminal::{BOLD, CYAN, PLAIN},
    process::files,
    session::Parts,
};

const SETTINGS: [&str; 2] = [".claude", ".mcp.json"];
const MEANING: &str = "If you trust it, they can run commands, allow tools without asking, and change the \
    environment and where your key is sent. If not, those parts are skipped. A yes is remembered.";

/// Asks only where there are settings to trust. True for a new yes.
pub(super) async fn ask(parts: &Parts, console: &mut Console) -> Result<bool, Break> {
    let (discovery, home) = (&parts.config.discovery, &parts.config.home);
    let places = discovery.folders.iter().flat_map(|folder| SETTINGS.map(|name| folder.join(name)));
    let found: Vec<PathBuf> = places.filter(|path| has_settings(path) && path != home).collect();
    let is_open = !discovery.trusted && (discovery.project || discovery.local) && !found.is_empty();
    let Some(folder) = discovery.folders.last().filter(|_| is_open) else { return Ok(false) };
    console.screen.say(BOLD, &format!("{} has settings of its own:", folder.display()));
    found.iter().for_each(|path| console.screen.say(CYAN, &format!("  {}", path.display())));
    console.screen.say(PLAIN, MEANING);
    let is_trusted = console.choose("Trust this folder?", &["yes", "no"]).await? == "yes";
    if is_trusted && let Err(error) = remember(home, &trust::in_main_checkout(folder)) {
        console
            .screen
            .warn(&format!("it is trusted only this time; {} was not written: {error}", trust::path(home).display()));
    }
    Ok(is_trusted)
}

fn has_settings(path: &Path) -> bool {
    let is_ours =
        |entry: io::Result<std::fs::DirEntry>| entry.is_ok_and(|entry| entry.path().ends_with(trust::WORKTREES));
    path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.all(is_ours))
}

/// It only appends, so two of these at once lose neither's line.
fn remember(home: &Path, folder: &Path) -> io::Result<()> {
    let name = folder.to_str().filter(|name| !name.contains(char::is_control));
    let name = name.ok_or_else(|| io::Error::other("the folder's name is not one line of text"))?;
    files::create_private_folder(home)?;
    let is_mid_line = std::fs::read(trust::path(home)).is_ok_and(|list| list.last().is_some_and(|last| *last != b'\n'));
    let line = format!("{}{name}\n", if is_mid_line { "\n" } else { "" });
    files::private_file().create(true).append(true).open(trust::path(home))?.write_all(line.as_bytes())
}
