//! A model's limits and prices, as the catalog and `config.toml` give them.

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};
use serde::Deserialize;

use crate::protocol::Usage;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelFacts {
    pub id: String,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// The last whose conditions hold prices a whole request.
    pub prices: Vec<Prices>,
}

/// US dollars for a million tokens, and when they apply.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    /// Input tokens of all kinds.
    above: Option<u64>,
    from: Option<Date>,
    hours_utc: Option<[Time; 2]>,
    /// Monday is 1.
    weekdays: Option<Vec<i8>>,
}

impl ModelFacts {
    /// What `self` leaves out is taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            context_window: self.context_window.or(other.context_window),
            max_output_tokens: self.max_output_tokens.or(other.max_output_tokens),
            prices: if self.prices.is_empty() { other.prices } else { self.prices },
            ..other
        }
    }

    /// Whether every request has a price, and a sound one.
    pub fn is_priced(&self) -> bool {
        let is_sound = |prices: &Prices| prices.each().iter().all(|price| price.is_finite() && *price >= 0.0);
        let is_base =
            |prices: &Prices| matches!(prices, Prices { above: None, from: None, hours_utc: None, weekdays: None, .. });
        self.prices.first().is_some_and(is_base) && self.prices.iter().all(is_sound)
    }

    /// The cost of one request that was sent at `time`.
    pub fn cost_usd(&self, usage: Usage, time: Timestamp) -> Option<f64> {
        let tokens =
            [usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.output_tokens]
                .map(|tokens| tokens as f64);
        let (input, time) = (tokens[..3].iter().sum(), TimeZone::UTC.to_datetime(time));
        let prices = self.prices.iter().rfind(|prices| prices.apply(input, time))?;
        Some(tokens.iter().zip(prices.each()).map(|(tokens, price)| tokens * price).sum::<f64>() / 1e6)
    }
}

impl Prices {
    fn each(&self) -> [f64; 4] {
        [self.input, self.cache_read.unwrap_or(self.input), self.cache_write.unwrap_or(self.input), self.output]
    }

    fn apply(&self, input_tokens: f64, now: DateTime) -> bool {
        let is_within = |[start, end]: [Time; 2]| {
            if start < end { (start..end).contains(&now.time()) } else { !(end..start).contains(&now.time()) }
        };
        self.above.is_none_or(|above| input_tokens > above as f64)
            && self.from.is_none_or(|from| now.date() >= from)
            && self.hours_utc.is_none_or(is_within)
            && self.weekdays.as_ref().is_none_or(|days| days.contains(&now.weekday().to_monday_one_offset()))
    }
}
