//! Where a path really leads.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

/// The kernel's own limits.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

/// Follows every link in an absolute path. Unlike `canonicalize`, it also works for a file that is yet to be made,
/// and for a link that points at one.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    let mut real = PathBuf::new();
    follow(&mut real, path, &mut 0)?;
    Ok(real)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, NotADirectory, NotFound};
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
                    Err(error) if matches!(error.kind(), InvalidInput | NotFound | NotADirectory) => {}
                    Err(error) => return Err(error),
                }
            }
        }
    }
    Ok(())
}

/// Whether a change to this file could make git or a later session run something, or widen its permissions.
pub(super) fn is_protected(path: &Path, home: &Path) -> bool {
    let is = |name: Option<&std::ffi::OsStr>, wanted: &str| name.is_some_and(|name| name.eq_ignore_ascii_case(wanted));
    let (name, folder) = (path.file_name(), path.parent().and_then(Path::file_name));
    path.iter().any(|part| is(Some(part), ".git"))
        || is(name, ".mcp.json")
        || is(folder, ".claude") && (is(name, "settings.json") || is(name, "settings.local.json"))
        || real_path(home).is_ok_and(|home| path.starts_with(home))
}
