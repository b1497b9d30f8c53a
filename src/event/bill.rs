//! Tokens and money.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::Usage;

/// What one model call used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    pub model: String,
    pub usage: Usage,
    /// `None` if the model has no known price.
    pub cost_usd: Option<f64>,
    /// The model's limits at the time, where they are known.
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
}

/// Spends, added up by model.
#[derive(Debug, Clone, Default)]
pub struct Bill(BTreeMap<String, Spend>);

impl Bill {
    pub fn add(&mut self, spend: &Spend) {
        match self.0.get_mut(&spend.model) {
            Some(total) => {
                total.usage += spend.usage;
                total.cost_usd = total.cost_usd.zip(spend.cost_usd).map(|(before, more)| before + more);
                (total.context_window, total.max_output_tokens) = (spend.context_window, spend.max_output_tokens);
            }
            None => drop(self.0.insert(spend.model.clone(), spend.clone())),
        }
    }

    pub fn by_model(&self) -> impl Iterator<Item = &Spend> {
        self.0.values()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.by_model().for_each(|spend| total += spend.usage);
        total
    }

    /// `None` if any part has no known price.
    pub fn cost_usd(&self) -> Option<f64> {
        self.by_model().try_fold(0.0, |total, spend| Some(total + spend.cost_usd?))
    }
}
