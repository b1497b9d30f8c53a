//! The bytes of a terminal's input, as keys.

use std::collections::VecDeque;

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const MAX_SEQUENCE_BYTES: usize = 32;
const MAX_TYPED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Key {
    Text(char),
    Enter,
    Backspace,
    EraseWord,
    EraseLine,
    Interrupt,
    End,
    Suspend,
}

impl Key {
    pub fn edit(self, text: &mut String) {
        match self {
            Self::Text(c) if text.len() < MAX_TYPED_BYTES => text.push(c),
            Self::Enter if !text.is_empty() => Self::Text('\n').edit(text),
            Self::Backspace => drop(text.pop()),
            Self::EraseWord => text.truncate(text.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()),
            Self::EraseLine => text.clear(),
            _ => {}
        }
    }
}

#[derive(Default)]
pub(super) struct Decoder {
    pub keys: VecDeque<Key>,
    /// Half of a character, or of an escape sequence.
    partial: Vec<u8>,
    is_pasting: bool,
    follows_return: bool,
}

impl Decoder {
    /// Escape sequences, such as those of the arrow keys, are dropped.
    pub fn take(&mut self, byte: u8) {
        if byte.is_ascii_control() || self.partial == [ESCAPE] && !matches!(byte, b'[' | b'O') {
            self.partial.clear();
        }
        self.partial.push(byte);
        match self.partial[..] {
            [ESCAPE, _, .., 0x40..=0x7e] => {
                self.is_pasting = self.partial == PASTE_START || self.is_pasting && self.partial != PASTE_END;
            }
            [ESCAPE, ..] if self.partial.len() < MAX_SEQUENCE_BYTES => return,
            [ESCAPE, ..] => {}
            _ => match str::from_utf8(&self.partial).map(|text| text.chars().next()) {
                Err(error) if error.error_len().is_none() => return,
                decoded => decoded.ok().flatten().into_iter().for_each(|c| self.take_char(c)),
            },
        }
        self.partial.clear();
    }

    fn take_char(&mut self, c: char) {
        let follows_return = std::mem::replace(&mut self.follows_return, c == '\r');
        self.keys.push_back(match c {
            '\n' if follows_return => return,
            // A paste is only ever text, so it cannot send an answer.
            '\r' | '\n' if self.is_pasting => Key::Text('\n'),
            '\r' | '\n' => Key::Enter,
            _ if c == '\t' || !c.is_control() => Key::Text(c),
            '\x03' => Key::Interrupt,
            _ if self.is_pasting => return,
            '\x04' => Key::End,
            '\x08' | '\x7f' => Key::Backspace,
            '\x15' => Key::EraseLine,
            '\x17' => Key::EraseWord,
            '\x1a' => Key::Suspend,
            _ => return,
        });
    }
}
