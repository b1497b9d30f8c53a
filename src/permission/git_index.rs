//! The names in a git index, as far as permissions need them.

use std::path::{Path, PathBuf};

use crate::{process::files, support::text};

const MAX_INDEX_BYTES: usize = 256 << 20;
/// Ten numbers of 32 bits and a SHA-1, which the flags follow.
const FLAGS_AT: usize = 60;
const MODE_AT: usize = 24;
const SUBMODULE_MODE: [u8; 4] = 0o160_000_u32.to_be_bytes();
const HAS_MORE_FLAGS: u8 = 0x40;

#[derive(Default)]
pub(super) struct Index {
    /// Relative to the repository's root.
    pub tracked: Vec<PathBuf>,
    pub has_submodules: bool,
}

impl Index {
    /// `None` for a kind of index that this does not read: version 4, a split one, or one with SHA-256.
    pub fn read(git_folder: &Path) -> Option<Self> {
        let bytes = match files::open_regular(&git_folder.join("index")) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Some(Self::default()),
            opened => text::read_at_most(opened.ok()?.0, MAX_INDEX_BYTES).ok()?,
        };
        let ([b'D', b'I', b'R', b'C', 0, 0, 0, 2 | 3, count @ ..], mut rest) = bytes.split_first_chunk::<12>()? else {
            return None;
        };
        let mut index = Self::default();
        for _ in 0..u32::from_be_bytes(*count) {
            let flags = rest.get(FLAGS_AT..FLAGS_AT + 2)?;
            let name_at = FLAGS_AT + if flags[0] & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
            let length = memchr::memchr(0, rest.get(name_at..)?)?;
            if length == 0 || length.min(0xfff) != usize::from(u16::from_be_bytes([flags[0], flags[1]]) & 0xfff) {
                return None;
            }
            index.has_submodules |= rest[MODE_AT..MODE_AT + 4] == SUBMODULE_MODE;
            index.tracked.push(String::from_utf8_lossy(&rest[name_at..name_at + length]).into_owned().into());
            rest = rest.get((name_at + length + 1).next_multiple_of(8)..)?;
        }
        // The extension of a split index says that more entries are in another file.
        while let Some(([name @ .., a, b, c, d], data)) = rest.split_first_chunk::<8>().filter(|_| rest.len() > 20) {
            rest = data.get(u32::from_be_bytes([*a, *b, *c, *d]) as usize..).filter(|_| name != b"link")?;
        }
        Some(index)
    }
}
