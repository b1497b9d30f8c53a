//! File operations whose details differ between systems.

use std::{
    fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions, TryLockError},
    io::{self, Write},
    os::{
        fd::OwnedFd,
        unix::{
            ffi::OsStrExt,
            fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
        },
    },
    path::Path,
    time::{Duration, Instant},
};

use rustix::fs::{AtFlags, Mode, OFlags};

const LOCK_LIMIT: Duration = Duration::from_secs(60);

/// Who may read a file that is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// As before, or for a new file as the umask says.
    Usual,
    /// As before, or for a new file the user alone.
    UserIfNew,
    User,
}

/// Makes the folder if need be, and holds its lock until the result is dropped. A file that gets replaced cannot
/// carry a lock of its own.
pub fn lock_folder(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path)?;
    let (folder, deadline) = (File::open(path)?, Instant::now() + LOCK_LIMIT);
    loop {
        match folder.try_lock() {
            Ok(()) => return Ok(folder),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(_) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            Err(_) => return Err(io::Error::other(format!("another process has locked {} for 60 s", path.display()))),
        }
    }
}

/// Makes a folder and its parents, open to the user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options with which a new file is open to the user alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub fn is_private(metadata: &Metadata) -> bool {
    metadata.mode() & 0o077 == 0
}

/// Opens a file to read, and refuses what could block or never end: a pipe, a device or a folder.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let file = OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    let metadata = file.metadata()?;
    match metadata.file_type() {
        kind if kind.is_file() => Ok((file, metadata)),
        kind if kind.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// Where an open file really is. It takes one call, however long the path, and no link can be swapped meanwhile.
pub fn real_path_of(file: &File) -> io::Result<std::path::PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)))
}

/// `strip_prefix` for real paths, whose bytes can be compared with no parsing.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    let folder = folder.as_os_str().as_bytes();
    let rest = path.as_os_str().as_bytes().strip_prefix(folder.strip_suffix(b"/").unwrap_or(folder))?;
    Some(std::ffi::OsStr::from_bytes(rest.strip_prefix(b"/")?).as_ref())
}

/// Tells when files were last modified. It keeps the latest folder open, so that the system looks up one name for
/// each of that folder's files, and not a whole path.
#[derive(Default)]
pub struct ChangeTimes(Option<(Vec<u8>, OwnedFd)>);

impl ChangeTimes {
    /// Of an absolute path, not following a link. The result serves only to put files in order.
    pub fn of(&mut self, path: &Path) -> Option<impl Ord + use<>> {
        let path = path.as_os_str().as_bytes();
        let (folder, name) = path.split_at(memchr::memrchr(b'/', path)? + 1);
        if self.0.as_ref().is_none_or(|(open, _)| open != folder) {
            let opened = rustix::fs::open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
            self.0 = Some((folder.to_vec(), opened));
        }
        let status = rustix::fs::statat(&self.0.as_ref()?.1, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some((status.st_mtime, status.st_mtime_nsec))
    }
}

/// Gives `path` new contents in one step, so that a crash leaves the old file or the new. It keeps its mode, owner
/// and extended attributes. `path` must be a real path: a link would be replaced, not followed.
/// `last_check` runs when only the rename is left, and can still call the change off.
pub fn replace(path: &Path, contents: &[u8], last_check: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    replace_as(path, contents, Readers::Usual, last_check)
}

pub fn replace_as(
    path: &Path,
    contents: &[u8],
    readers: Readers,
    last_check: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let old = fs::metadata(path).ok().filter(|_| readers != Readers::User);
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    fs::create_dir_all(folder)?;
    let mut draft = draft_in(folder, if old.is_some() { Readers::User } else { readers })?;
    draft.write_all(contents)?;
    if let Some(old) = old {
        // Only root may give a file away, but a member of its group may keep that.
        let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(draft.as_file(), None, Some(old.gid())));
        copy_attributes(path, draft.as_file());
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    last_check()?;
    draft.persist(path)?;
    Ok(())
}

/// A new file that is removed unless it is given a name.
pub fn draft_in(folder: &Path, readers: Readers) -> io::Result<tempfile::NamedTempFile> {
    let mode = if readers == Readers::Usual { 0o666 } else { 0o600 };
    tempfile::Builder::new().prefix(".helmline-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)
}

/// As far as the file system and our rights allow.
fn copy_attributes(from: &Path, to: &File) {
    const KERNEL_LIMIT: usize = 64 << 10;
    let mut names = [0_u8; 4096];
    let length = rustix::fs::listxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0_u8; KERNEL_LIMIT];
        if let Ok(length) = rustix::fs::getxattr(from, name, &mut value[..]) {
            let _ = rustix::fs::fsetxattr(to, name, &value[..length], rustix::fs::XattrFlags::empty());
        }
    }
}
