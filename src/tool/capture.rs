//! Keeping the head and the tail of output of any size.

use std::collections::VecDeque;

/// Kept from each end.
const END_BYTES: usize = 15_000;

#[derive(Debug, Default)]
pub(super) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(END_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        let excess = (self.tail.len() + rest.len()).saturating_sub(END_BYTES);
        let from_tail = excess.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[excess - from_tail..]);
        self.dropped += excess;
    }

    /// Bad bytes are replaced. A character that the cut splits is dropped whole.
    pub fn into_text(mut self) -> String {
        if self.dropped == 0 {
            self.head.extend(self.tail);
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        let head_excess = self.head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let tail_excess = self.tail.iter().take(3).take_while(|byte| **byte & 0xC0 == 0x80).count();
        format!(
            "{}\n[{} bytes cut here. To see all, send the output to a file and search that.]\n{}",
            String::from_utf8_lossy(&self.head[..END_BYTES - head_excess]),
            self.dropped + head_excess + tail_excess,
            String::from_utf8_lossy(&self.tail.make_contiguous()[tail_excess..]),
        )
    }
}
