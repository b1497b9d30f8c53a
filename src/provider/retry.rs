//! When to try a failed call again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use super::CallError;

/// A provider that asks for a longer wait is not coming back within this prompt.
const MAX_REQUESTED_WAIT: Duration = Duration::from_secs(120);

pub struct Retries {
    delays: ExponentialBackoff,
    made: u32,
}

impl Retries {
    pub fn new(max_retries: u32) -> Self {
        // Jitter adds up to the same again, so waits start near 0.5 s and level off near 8 s.
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(350))
            .with_max_delay(Duration::from_secs(5))
            .with_max_times(max_retries as usize)
            .with_jitter();
        Self { delays: delays.build(), made: 0 }
    }

    pub fn made(&self) -> u32 {
        self.made
    }

    /// The number of the next retry, from 1, and the wait before it. `None` means give up.
    pub fn after(&mut self, error: &CallError) -> Option<(u32, Duration)> {
        let backoff = self.delays.next().filter(|_| error.failure.retryable)?;
        let wait = error.retry_after.unwrap_or(backoff);
        self.made += 1;
        (wait <= MAX_REQUESTED_WAIT).then_some((self.made, wait))
    }
}
