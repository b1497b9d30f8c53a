//! Read: a range of a text file, an image or a PDF.

use std::{
    fmt::Write as _,
    io::{self, BufRead, BufReader, Read as _},
    path::Path,
    sync::LazyLock,
};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool, ToolContext, ToolError, ToolOutput, buffers, parse_input, spec_for,
    text_file::{MAX_FILE_BYTES, TextFile},
};
use crate::{
    history::{image, pdf},
    permission::Access,
    process::files,
    protocol::Content,
    provider::ToolSpec,
    support::{task::blocking, text},
};

const DEFAULT_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 4000;
const MAX_OUTPUT_BYTES: usize = 100 << 10;
const MAX_IMAGE_FILE_BYTES: usize = 64 << 20;
/// Enough of a file to tell what kind it is.
const SAMPLE_BYTES: usize = 8192;

const DESCRIPTION: &str = "Read a text file or view an image or a PDF. Each line comes after its number and a tab, \
    which are not part of the file. Shows up to 2000 lines; use offset and limit for more.";

pub(super) struct Read;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// Absolute, or relative to the workspace
    file_path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

#[async_trait]
impl Tool for Read {
    fn name(&self) -> &str {
        "Read"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(Read.name(), DESCRIPTION));
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        context.locate(&parse_input::<Input>(input)?.file_path).map(Access::Read)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input: Input = parse_input(&input)?;
        blocking(move || {
            let path = context.locate(&input.file_path)?.real;
            read(&path, &input, &context).map_err(|error| context.workspace.open_error(&path, &error))
        })
        .await
    }
}

fn read(path: &Path, input: &Input, context: &ToolContext) -> io::Result<ToolOutput> {
    let (file, metadata) = match files::open_regular(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return read_text(path, None, input, context),
        opened => opened?,
    };
    let mut file = BufReader::with_capacity(SAMPLE_BYTES, file);
    let sample = file.fill_buf()?;
    if image::is_image(sample) {
        let block = image::from_bytes(&text::read_at_most(file, MAX_IMAGE_FILE_BYTES)?).map_err(io::Error::other)?;
        let details = json!({"type": "image", "file": {"filePath": path.to_string_lossy()}});
        return Ok(ToolOutput { content: Content::Blocks(vec![block]), details });
    }
    if pdf::is_pdf(sample) {
        let too_large =
            |error| io::Error::other(format!("{error}; take its text out with a command such as pdftotext"));
        let block =
            pdf::from_bytes(&text::read_at_most(file, pdf::MAX_BYTES).map_err(too_large)?).map_err(io::Error::other)?;
        let details = json!({"type": "pdf", "file": {"filePath": path.to_string_lossy()}});
        return Ok(ToolOutput { content: Content::Blocks(vec![block]), details });
    }
    if sample.contains(&0) && encoding_rs::Encoding::for_bom(sample).is_none() {
        return Err(io::Error::other(format!("it is binary ({} bytes); inspect it with a command", metadata.len())));
    }
    if metadata.len() > MAX_FILE_BYTES as u64 {
        return Ok(show_lines(BufReader::with_capacity(256 << 10, file), path, input, context)?.0);
    }
    read_text(path, Some(text::read_at_most(file, MAX_FILE_BYTES)?), input, context)
}

fn read_text(path: &Path, saved: Option<Vec<u8>>, input: &Input, context: &ToolContext) -> io::Result<ToolOutput> {
    let version = buffers::newest(path, saved, context)?;
    let bytes = version.contents.ok_or(io::ErrorKind::NotFound)?;
    let file = TextFile::decode(&bytes);
    let (mut output, count) = show_lines(file.text.as_bytes(), path, input, context)?;
    if count > 0 || file.text.is_empty() {
        context.workspace.seen.note_read(path, &bytes);
    }
    let unsaved =
        version.is_unsaved.then(|| "with unsaved changes from the editor, which other tools do not see".into());
    for note in file.peculiarities().into_iter().chain(unsaved) {
        output.content.for_each_text(|text| text.insert_str(0, &format!("[{note}]\n")));
    }
    Ok(output)
}

/// Also returns the number of lines shown.
fn show_lines(
    mut source: impl BufRead,
    path: &Path,
    input: &Input,
    context: &ToolContext,
) -> io::Result<(ToolOutput, usize)> {
    let first = input.offset.unwrap_or(1).max(1);
    let limit = input.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES);
    let mut skipped = 0;
    while skipped + 1 < first && source.skip_until(b'\n')? > 0 && !context.cancel.is_cancelled() {
        skipped += 1;
    }
    let (mut shown, mut count, mut line) = (String::new(), 0, Vec::new());
    while count < limit && shown.len() < MAX_OUTPUT_BYTES {
        line.clear();
        // A little more than the limit, so that the cut falls between characters.
        if source.by_ref().take(MAX_LINE_BYTES as u64 + 4).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let rest = if line.ends_with(b"\n") { 0 } else { source.skip_until(b'\n')? };
        let content = String::from_utf8_lossy(&line);
        let content = content.trim_end_matches(['\n', '\r']);
        let note = if rest > 0 || content.len() > MAX_LINE_BYTES { " [line cut]" } else { "" };
        let _ = writeln!(shown, "{}\t{}{note}", first + count, text::clip(content, MAX_LINE_BYTES));
        count += 1;
    }
    match (count, skipped) {
        (0, 0) => shown.push_str("The file is empty."),
        (0, _) => shown = format!("The file has only {skipped} lines, so nothing is at offset {first}."),
        _ if source.fill_buf()?.is_empty() => {}
        _ => shown.push_str(&format!("[More lines follow. Go on with offset {}.]", first + count)),
    }
    let details =
        json!({"type": "text", "file": {"filePath": path.to_string_lossy(), "startLine": first, "numLines": count}});
    Ok((ToolOutput::text(shown, details), count))
}
