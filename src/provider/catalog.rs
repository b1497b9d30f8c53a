//! Limits and prices of the models that helmline knows. Any other model works too, with an unknown cost.

use crate::protocol::Usage;

#[derive(Debug)]
pub struct Model {
    pub id: &'static str,
    pub context_window: u64,
    pub max_output_tokens: u64,
    /// US dollars for a million tokens: input, output and cache read.
    pub prices: [f64; 3],
    tier: Option<Tier>,
}

/// Higher prices for a whole request whose input passes `above` tokens.
#[derive(Debug)]
struct Tier {
    above: u64,
    input_factor: f64,
    output_factor: f64,
}

const CACHE_WRITE_FACTOR: f64 = 1.25;
const MILLION: u64 = 1_000_000;

const fn model(id: &'static str, context_window: u64, max_output_tokens: u64, prices: [f64; 3]) -> Model {
    Model { id, context_window, max_output_tokens, prices, tier: None }
}

const fn claude(id: &'static str, prices: [f64; 3]) -> Model {
    model(id, MILLION, 128_000, prices)
}

const fn gpt(id: &'static str, prices: [f64; 3]) -> Model {
    model(id, 1_050_000, 128_000, prices).tiered(272_000, 2.0, 1.5)
}

pub static MODELS: [Model; 24] = [
    claude("claude-fable-5-2", [8.0, 40.0, 0.20]),
    claude("claude-opus-5-6", [4.0, 20.0, 0.20]),
    claude("claude-opus-5-5", [4.0, 20.0, 0.20]),
    claude("claude-sonnet-5-6", [2.0, 10.0, 0.10]),
    claude("claude-sonnet-5-5", [2.0, 10.0, 0.10]),
    claude("claude-haiku-5-5", [0.10, 0.50, 0.01]).tiered(100_000, 5.0, 5.0),
    claude("claude-opus-5", [5.0, 25.0, 0.50]),
    claude("claude-opus-4-8", [5.0, 25.0, 0.50]),
    claude("claude-opus-4-7", [5.0, 25.0, 0.50]),
    claude("claude-opus-4-6", [5.0, 25.0, 0.50]),
    claude("claude-sonnet-4-6", [3.0, 15.0, 0.30]),
    model("claude-haiku-4-5", 200_000, 64_000, [1.0, 5.0, 0.10]),
    gpt("gpt-6.3-astra", [8.0, 40.0, 0.40]),
    gpt("gpt-6.2-astra", [8.0, 40.0, 0.40]),
    gpt("gpt-6.2-sol", [2.0, 10.0, 0.10]),
    gpt("gpt-6.1-sol", [2.0, 10.0, 0.10]),
    gpt("gpt-6.1-terra", [1.0, 5.0, 0.05]),
    gpt("gpt-6-luna", [0.10, 0.50, 0.01]),
    model("gemini-4-carbon", MILLION, MILLION, [4.0, 20.0, 0.20]),
    model("gemini-3.8-flash", MILLION, 65_536, [0.75, 3.75, 0.075]),
    model("deepseek-v4-pro", MILLION, 393_216, [1.32, 3.96, 0.044]),
    model("deepseek-flash", MILLION, 393_216, [0.30, 1.20, 0.006]),
    model("MiniMax-M3", MILLION, 128_000, [0.30, 1.20, 0.06]).tiered(512_000, 2.0, 2.0),
    model("qwen4-max", 991_808, 131_072, [1.50, 4.50, 0.075]),
];

pub static ALIASES: [(&str, &str); 4] = [
    ("sonnet", "claude-sonnet-5-6"),
    ("opus", "claude-opus-5-6"),
    ("haiku", "claude-haiku-5-5"),
    ("fable", "claude-fable-5-2"),
];

pub fn expand_alias(name: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, id)| id)
}

/// Also finds a dated snapshot, such as `claude-haiku-4-5-20251001`.
pub fn find(id: &str) -> Option<&'static Model> {
    let is_date = |suffix: &str| suffix.starts_with("-20") && suffix.bytes().filter(u8::is_ascii_digit).count() == 8;
    MODELS.iter().find(|model| id.strip_prefix(model.id).is_some_and(|suffix| suffix.is_empty() || is_date(suffix)))
}

impl Model {
    const fn tiered(self, above: u64, input_factor: f64, output_factor: f64) -> Self {
        Self { tier: Some(Tier { above, input_factor, output_factor }), ..self }
    }

    /// The cost of one request.
    pub fn cost_usd(&self, usage: Usage) -> f64 {
        let [input_price, output_price, cache_read_price] = self.prices;
        let [fresh, read, written, output] =
            [usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.output_tokens]
                .map(|tokens| tokens as f64);
        let tier = self.tier.as_ref().filter(|tier| fresh + read + written > tier.above as f64);
        let (input_factor, output_factor) = tier.map_or((1.0, 1.0), |tier| (tier.input_factor, tier.output_factor));
        let input = (fresh + written * CACHE_WRITE_FACTOR) * input_price + read * cache_read_price;
        (input * input_factor + output * output_price * output_factor) / MILLION as f64
    }
}
