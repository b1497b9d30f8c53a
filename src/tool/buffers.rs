//! Files as the user's editor has them, which may be ahead of the disk.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::{
    ToolContext,
    file_change::read_if_present,
    text_file::{MAX_FILE_BYTES, TextFile},
};
use crate::{process::files, store::ContentHash, support::text};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// An editor. Each call must end within a time limit.
#[async_trait]
pub trait Buffers: Send + Sync {
    /// The file's text, with any unsaved changes. `None` if the editor does not serve this file.
    async fn read(&self, path: &Path) -> Result<Option<String>, String>;

    fn can_write(&self) -> bool;

    async fn write(&self, path: &Path, text: String) -> Result<(), String>;
}

pub(super) struct Editor {
    buffers: Arc<dyn Buffers>,
    /// Each buffer's text when it last matched the disk. One that still has it is behind the disk, not ahead.
    last_saved: Mutex<HashMap<PathBuf, ContentHash>>,
}

impl Editor {
    pub fn new(buffers: Arc<dyn Buffers>) -> Self {
        Self { buffers, last_saved: Mutex::default() }
    }
}

/// A file as the user sees it.
pub(super) struct Version {
    /// What saving it would write. `None` if there is no such file.
    pub contents: Option<Vec<u8>>,
    /// As the editor gave it.
    buffer: Option<String>,
    pub is_unsaved: bool,
}

/// The text on disk, if there is such a file and it can be read.
pub fn saved_text(path: &Path) -> Option<String> {
    Some(TextFile::decode(&read_if_present(path).ok()??).text.into_owned())
}

/// Gives the file new contents, unless it no longer has the `expected` ones. It blocks.
pub(super) fn replace(path: &Path, expected: Option<&[u8]>, contents: &[u8], context: &ToolContext) -> io::Result<()> {
    let check = |now: Option<&[u8]>| match now {
        _ if context.cancel.is_cancelled() => Err(io::Error::other("the turn was interrupted")),
        now if now != expected => Err(io::Error::other("someone else changed it meanwhile; read it again")),
        _ => Ok(()),
    };
    let on_disk = || files::replace(path, contents, || check(read_if_present(path)?.as_deref()));
    let Some(editor) = &context.workspace.editor else { return on_disk() };
    let saved = read_if_present(path)?;
    let Version { contents: now, buffer, is_unsaved } = newest(path, saved.clone(), context)?;
    check(now.as_deref())?;
    let after = TextFile::decode(contents);
    // Only we are sure to keep a byte order mark, an encoding and mixed line endings, or to refuse a read-only file.
    let is_plain =
        after.text.as_bytes() == contents && path.metadata().is_ok_and(|file| !file.permissions().readonly());
    match buffer.filter(|_| editor.buffers.can_write()) {
        Some(buffer) if is_unsaved || is_plain => {
            let text = in_the_form_of(&buffer, &after.text);
            Handle::current().block_on(editor.buffers.write(path, text)).map_err(io::Error::other)?;
        }
        None if is_unsaved => {
            return Err(io::Error::other("it has unsaved changes in the user's editor; ask the user to save it"));
        }
        _ => return on_disk(),
    }
    if read_if_present(path).is_ok_and(|now| now == saved) {
        let path = context.workspace.display(path);
        context.workspace.tell_model(format!("The editor has not saved {path}, so commands still see the old text."));
    } else {
        editor.last_saved.lock().insert(path.into(), ContentHash::of(after.text.as_bytes()));
    }
    Ok(())
}

/// `saved`, or what the user's unsaved changes make of it. It blocks.
pub(super) fn newest(path: &Path, saved: Option<Vec<u8>>, context: &ToolContext) -> io::Result<Version> {
    let as_saved = |contents, buffer| Ok(Version { contents, buffer, is_unsaved: false });
    let Some(editor) = &context.workspace.editor else { return as_saved(saved, None) };
    let answer = Handle::current().block_on(context.cancel.run_until_cancelled(editor.buffers.read(path)));
    let answer = answer.unwrap_or_else(|| Err("the turn was interrupted".into()));
    let Some(buffer) = answer.map_err(io::Error::other)? else { return as_saved(saved, None) };
    if buffer.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("the editor's text is over the limit of {}", text::size(MAX_FILE_BYTES))));
    }
    let (file, text) =
        (TextFile::decode(saved.as_deref().unwrap_or_default()), TextFile::decode(buffer.as_bytes()).text);
    // The editor could not decode the file, and to save its text would destroy those bytes.
    if text.contains(char::REPLACEMENT_CHARACTER)
        && saved.as_deref().is_some_and(|bytes| str::from_utf8(bytes).is_err())
    {
        return as_saved(saved, None);
    }
    let (hash, mut last_saved) = (ContentHash::of(text.as_bytes()), editor.last_saved.lock());
    // Editors that keep a list of lines leave out the last line's end.
    if matches!(file.text.strip_prefix(&*text), Some("" | "\n")) {
        last_saved.insert(path.into(), hash);
    }
    if last_saved.get(path) == Some(&hash) {
        return as_saved(saved, Some(buffer));
    }
    last_saved.remove(path);
    let whole = 0..file.text.len();
    let contents = file.with_replaced(&[whole], &text).unwrap_or_else(|_| text.as_bytes().into());
    Ok(Version { contents: Some(contents), buffer: Some(buffer), is_unsaved: true })
}

/// An editor that shows us line endings or a byte order mark expects them back.
fn in_the_form_of(buffer: &str, text: &str) -> String {
    let mark = if buffer.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    format!("{mark}{}", text.replace('\n', if buffer.contains("\r\n") { "\r\n" } else { "\n" }))
}
