//! A file as text with `\n` line ends, and changes to that text that leave all other bytes as they were.

use std::{
    borrow::Cow,
    ops::Range,
    time::{Duration, Instant},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use similar::{Algorithm, DiffTag};

/// Larger files are read in ranges, and cannot be edited.
pub(super) const MAX_FILE_BYTES: usize = 16 << 20;
/// After this a diff settles for a coarser answer.
pub(super) const DIFF_TIME: Duration = Duration::from_secs(1);

pub(super) struct TextFile<'a> {
    bom: &'a [u8],
    body: &'a [u8],
    encoding: &'static Encoding,
    /// Whether `body` is the decoded text, byte for byte.
    verbatim: bool,
    pub text: Cow<'a, str>,
    /// Positions in `text` of each `\n` that is `\r\n` in the file.
    crlf: Vec<usize>,
}

/// A range of the text, and what replaces it.
type Splice<'a> = (Range<usize>, &'a str);

impl<'a> TextFile<'a> {
    pub fn decode(bytes: &'a [u8]) -> Self {
        let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess_encoding(bytes), 0));
        let (bom, body) = bytes.split_at(bom_length);
        Self::decode_as(encoding, bom, body)
    }

    fn decode_as(encoding: &'static Encoding, bom: &'a [u8], body: &'a [u8]) -> Self {
        let mut text = encoding.decode_without_bom_handling(body).0;
        let verbatim = matches!(text, Cow::Borrowed(_));
        let found = memchr::memmem::find_iter(text.as_bytes(), "\r\n");
        let crlf: Vec<usize> = found.enumerate().map(|(earlier, at)| at - earlier).collect();
        if !crlf.is_empty() {
            text = text.replace("\r\n", "\n").into();
        }
        Self { bom, body, encoding, verbatim, text, crlf }
    }

    /// What the text does not show, if the file is not plain UTF-8 with `\n`.
    pub fn peculiarities(&self) -> Option<String> {
        let encoding = (self.encoding != UTF_8).then(|| format!("read as {}", self.encoding.name()));
        let endings = (!self.crlf.is_empty()).then(|| "CRLF line endings".to_owned());
        Some(encoding.into_iter().chain(endings).collect::<Vec<_>>().join("; ")).filter(|notes| !notes.is_empty())
    }

    /// The file with exactly this text, in its own encoding.
    pub fn with_text(&self, text: &str) -> Result<Vec<u8>, String> {
        Ok([self.bom, &self.encode(text)?].concat())
    }

    /// The file with `replacement` in each of `ranges`, which are in order. Even inside them, only what differs is
    /// written anew.
    pub fn with_replaced(&self, ranges: &[Range<usize>], replacement: &str) -> Result<Vec<u8>, String> {
        let deadline = Instant::now() + DIFF_TIME;
        let mut offsets =
            ByteOffsets { file: self, decoder: self.encoding.new_decoder_without_bom_handling(), read: 0, decoded: 0 };
        let (mut bytes, mut expected) = (self.bom.to_vec(), String::new());
        let (mut bytes_done, mut text_done) = (0, 0);
        let line_ends: Vec<usize> =
            if self.crlf.is_empty() { Vec::new() } else { memchr::memchr_iter(b'\n', self.text.as_bytes()).collect() };
        for (range, new) in ranges.iter().flat_map(|range| self.differences(range.clone(), replacement, deadline)) {
            bytes.extend_from_slice(&self.body[bytes_done..offsets.of(range.start)]);
            bytes.extend_from_slice(&self.encode(&new.replace('\n', self.line_end_near(range.start, &line_ends)))?);
            expected.extend([&self.text[text_done..range.start], new]);
            (bytes_done, text_done) = (offsets.of(range.end), range.end);
        }
        bytes.extend_from_slice(&self.body[bytes_done..]);
        expected.push_str(&self.text[text_done..]);
        // Next to bytes that do not decode, an offset can be wrong. Nothing is written unless it reads back right.
        if TextFile::decode_as(self.encoding, self.bom, &bytes[self.bom.len()..]).text != expected {
            return Err(format!("the result would not read back the same in {}", self.encoding.name()));
        }
        Ok(bytes)
    }

    fn differences<'new>(&self, range: Range<usize>, new: &'new str, deadline: Instant) -> Vec<Splice<'new>> {
        let old = &self.text[range.clone()];
        let (old_lines, old_starts) = lines_and_starts(old);
        let (new_lines, new_starts) = lines_and_starts(new);
        let mut splices = Vec::new();
        let mut add = |from: Range<usize>, to: Range<usize>| {
            let start = old_starts[from.start];
            let (before, after) = (&old[start..old_starts[from.end]], &new[new_starts[to.start]..new_starts[to.end]]);
            let prefix = common_length(before.chars(), after.chars());
            let suffix = common_length(before[prefix..].chars().rev(), after[prefix..].chars().rev());
            let start = range.start + start;
            splices.push((start + prefix..start + before.len() - suffix, &after[prefix..after.len() - suffix]));
        };
        for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, Some(deadline))
        {
            match operation.as_tag_tuple() {
                (DiffTag::Equal, _, _) => {}
                // Line for line, so that each keeps its own ending.
                (_, from, to) if from.len() == to.len() => from.zip(to).for_each(|(a, b)| add(a..a + 1, b..b + 1)),
                (_, from, to) => add(from, to),
            }
        }
        splices
    }

    fn line_end_near(&self, at: usize, line_ends: &[usize]) -> &'static str {
        let nearest = line_ends.get(line_ends.partition_point(|end| *end < at)).or(line_ends.last());
        if nearest.is_some_and(|at| self.crlf.binary_search(at).is_ok()) { "\r\n" } else { "\n" }
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let to_bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(to_bytes).collect());
        }
        match self.encoding.encode(text) {
            (bytes, _, false) => Ok(bytes.into_owned()),
            _ => Err(format!("it is in {}, which cannot hold all of the new text", self.encoding.name())),
        }
    }
}

/// Maps rising positions in the text to positions in the file's body.
struct ByteOffsets<'a> {
    file: &'a TextFile<'a>,
    decoder: encoding_rs::Decoder,
    read: usize,
    decoded: usize,
}

impl ByteOffsets<'_> {
    fn of(&mut self, at: usize) -> usize {
        let wanted = at + self.file.crlf.partition_point(|line_end| *line_end < at);
        if self.file.verbatim {
            return wanted;
        }
        while self.decoded < wanted && self.read < self.file.body.len() {
            self.decoded += self.decoder.decode_to_utf8(&self.file.body[self.read..=self.read], &mut [0; 16], false).2;
            self.read += 1;
        }
        // A bad sequence shows only with the byte after it, which then overshoots.
        self.read - usize::from(self.decoded > wanted)
    }
}

/// UTF-8 with a few stray bytes is still UTF-8, though the detector would rule that out.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return UTF_8;
    }
    let good: usize = bytes.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum();
    if good > bytes.utf8_chunks().count() {
        return UTF_8;
    }
    // A few lone accented letters are too little for the detector, which then picks a rare encoding.
    let mut foreign = bytes.iter().filter(|byte| !byte.is_ascii());
    let has_run = || bytes.windows(3).any(|run| !run.iter().any(u8::is_ascii));
    if foreign.clone().count() < 32 && foreign.all(|byte| *byte >= 0xA0) && !has_run() {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}

/// The lines, and where each starts, with the end of the text last.
fn lines_and_starts(text: &str) -> (Vec<&str>, Vec<usize>) {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut starts = vec![0];
    lines.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
    (lines, starts)
}

fn common_length(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).map(|(same, _)| same.len_utf8()).sum()
}
