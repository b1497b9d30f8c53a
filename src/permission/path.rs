//! Where a path really leads.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

/// The kernel's own limits.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

/// A path as it was named, and where it really leads. A deny rule holds against both; an allow rule needs the second.
#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub named: PathBuf,
    pub real: PathBuf,
}

impl Target {
    pub fn new(absolute: &Path) -> io::Result<Self> {
        Self { named: PathBuf::new(), real: PathBuf::new() }.join(absolute)
    }

    /// Follows only the links in `path`, since those before it are known.
    pub(super) fn join(&self, path: &Path) -> io::Result<Self> {
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let mut real = self.real.clone();
        follow(&mut real, path, &mut 0)?;
        Ok(Self { named: Self::lexical(&self.named.join(path)), real })
    }

    /// `path` without `.` and `..`, as if it held no link.
    pub(super) fn lexical(path: &Path) -> PathBuf {
        let mut plain = PathBuf::new();
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(plain.pop()),
                _ => plain.push(component),
            }
        }
        plain
    }
}

/// Follows every link in an absolute path. Unlike `canonicalize`, it also works for a file that is yet to be made,
/// and for a link that points at one.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    Target::new(path).map(|target| target.real)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                match fs::read_link(&real) {
                    Ok(_) if *links == MAX_LINKS => return Err(io::Error::other("too many levels of symbolic links")),
                    Ok(target) => {
                        *links += 1;
                        real.pop();
                        follow(real, &target, links)?;
                    }
                    Err(error) if matches!(error.kind(), InvalidInput | InvalidFilename | NotFound | NotADirectory) => {
                    }
                    Err(error) => return Err(error),
                }
            }
        }
    }
    Ok(())
}

/// Files in a workspace that say what a later session may run.
const SETTINGS_FILES: [&str; 3] = [".mcp.json", ".claude/settings.json", ".claude/settings.local.json"];

const EXTENSION_FOLDERS: [&str; 4] = [".claude/agents", ".claude/commands", ".claude/hooks", ".claude/skills"];

/// Whether a change to this file or folder could make git or a later session run something, or widen its permissions.
pub(super) fn is_protected(target: &Target, cwd: &Path, home: &Path) -> bool {
    let by_name = |path: &Path| {
        let path = PathBuf::from(path.as_os_str().to_ascii_lowercase());
        path.iter().any(|part| part == ".git")
            || path.ends_with(".claude")
            || path.ancestors().any(|folder| EXTENSION_FOLDERS.iter().any(|name| folder.ends_with(name)))
            || SETTINGS_FILES.iter().any(|name| path.ends_with(name))
    };
    // The workspace's own may be links to files with harmless names.
    let own = || SETTINGS_FILES.iter().chain(&[".git"]).filter_map(|name| real_path(&cwd.join(name)).ok());
    by_name(&target.named)
        || by_name(&target.real)
        || target.real.starts_with(home) && !cwd.starts_with(home)
        || target.real.parent() == Some(home)
        || own().any(|real| target.real.starts_with(real))
}
