//! Seeded choices. A deck is dealt to its end before it is filled again, so even a short run meets every card.

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub struct Deck<T: 'static> {
    /// Each card, and how many of it there are.
    full: &'static [(T, usize)],
    left: Vec<T>,
    state: u64,
}

impl<T: Copy> Deck<T> {
    pub const fn new(full: &'static [(T, usize)], seed: usize) -> Self {
        Self { full, left: Vec::new(), state: seed as u64 }
    }

    pub fn draw(&mut self) -> T {
        if self.left.is_empty() {
            self.left = self.full.iter().flat_map(|(card, count)| vec![*card; *count]).collect();
        }
        let at = self.below(self.left.len());
        self.left.swap_remove(at)
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.state = xxh3_64_with_seed(b"soak", self.state);
        self.state as usize % end
    }
}
