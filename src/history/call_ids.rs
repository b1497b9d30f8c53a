//! Tool call ids that every API accepts. Some servers send none, or the same one each time.

use std::collections::HashSet;

/// The shortest limit among the APIs.
const MAX_ID_BYTES: usize = 40;

#[derive(Debug, Clone, Default)]
pub(super) struct CallIds {
    taken: HashSet<String>,
}

impl CallIds {
    /// `wanted` if it is legal and unused here and in `earlier`; else an id that depends only on the history.
    pub(super) fn claim(&mut self, wanted: &str, earlier: Option<&CallIds>) -> String {
        let is_free = |id: &str| !self.taken.contains(id) && earlier.is_none_or(|ids| !ids.taken.contains(id));
        let mut id = wanted.to_owned();
        let mut number = self.taken.len() + earlier.map_or(0, |ids| ids.taken.len());
        while !(is_identifier(&id, MAX_ID_BYTES) && is_free(&id)) {
            number += 1;
            id = format!("call_{number}");
        }
        self.taken.insert(id.clone());
        id
    }
}

pub(super) fn is_identifier(text: &str, max_bytes: usize) -> bool {
    (1..=max_bytes).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
