//! How each family of models is told whether, and how hard, to think.

use serde_json::{Value, json};

use crate::{
    config::{Reasoning, Thinking},
    protocol::Effort::{self, High, Low, Max, Medium, Xhigh},
};

const MIN_BUDGET: u64 = 1024;
const DEFAULT_BUDGET: u64 = 16_000;

/// Each text is JSON to merge into a request, with `$` for the value.
#[derive(Debug)]
pub(super) struct Controls {
    /// Starts of model ids. The first row that has one applies.
    models: &'static [&'static str],
    on: Option<&'static str>,
    /// In place of `on`, when the user asks for thinking.
    insist: Option<&'static str>,
    off: Option<&'static str>,
    budget: Option<&'static str>,
    effort: Option<&'static str>,
    efforts: &'static [Effort],
    /// It thinks only when given a budget.
    needs_budget: bool,
    budget_excludes_effort: bool,
    /// The server may be one that refuses these fields, so they are sent only if the user asks.
    is_guess: bool,
}

const UP_TO_HIGH: &[Effort] = &[Low, Medium, High];
const UP_TO_XHIGH: &[Effort] = &[Low, Medium, High, Xhigh];

const NONE: Controls = Controls {
    models: &[""],
    on: None,
    insist: None,
    budget_excludes_effort: false,
    off: None,
    budget: None,
    effort: None,
    efforts: &[Low, Medium, High, Xhigh, Max],
    needs_budget: false,
    is_guess: false,
};
const NEVER_THINKS: Controls = Controls { off: Some("{}"), ..NONE };

const DISABLED: Option<&str> = Some(r#"{"thinking":{"type":"disabled"}}"#);
const CLAUDE_BUDGET: Option<&str> = Some(r#"{"thinking":{"type":"enabled","budget_tokens":$}}"#);
const ADAPTIVE: Controls = Controls {
    on: Some(r#"{"thinking":{"type":"adaptive","display":"summarized"}}"#),
    effort: Some(r#"{"output_config":{"effort":$}}"#),
    ..NONE
};

pub(super) const MESSAGES: &[Controls] = &[
    Controls {
        models: &["claude-opus-4-6", "claude-sonnet-4-6"],
        off: DISABLED,
        budget: CLAUDE_BUDGET,
        efforts: &[Low, Medium, High, Max],
        ..ADAPTIVE
    },
    Controls { models: &["claude-sonnet-5-5"], off: Some(r#"{"thinking":{"type":"between_tools"}}"#), ..ADAPTIVE },
    Controls { models: &["claude-opus-5-5", "claude-opus-5-6", "claude-sonnet-5-6"], ..ADAPTIVE },
    Controls {
        models: &["claude-opus-4-7", "claude-opus-4-8", "claude-opus-5", "claude-sonnet-5", "claude-haiku-5"],
        off: DISABLED,
        ..ADAPTIVE
    },
    Controls {
        models: &["claude-opus-4", "claude-sonnet-4", "claude-haiku-4", "claude-3-7"],
        off: DISABLED,
        budget: CLAUDE_BUDGET,
        needs_budget: true,
        ..NONE
    },
    Controls { models: &["claude-3"], ..NEVER_THINKS },
    Controls { models: &["claude-"], ..ADAPTIVE },
    Controls { off: DISABLED, budget: CLAUDE_BUDGET, is_guess: true, ..NONE },
];

const GPT_WITHOUT_REASONING: Controls = Controls { models: &["gpt-3", "gpt-4"], ..NEVER_THINKS };
const GPT_ALWAYS_THINKING: &[&str] = &["gpt-6-astra", "gpt-6.1-sol", "gpt-6.2", "gpt-6.3", "gpt-7"];
const RESPONSES_OFF: Option<&str> = Some(r#"{"reasoning":{"effort":"none"}}"#);
const GPT: Controls = Controls {
    on: Some(r#"{"reasoning":{"effort":"medium","summary":"auto"},"include":["reasoning.encrypted_content"]}"#),
    effort: Some(r#"{"reasoning":{"effort":$}}"#),
    ..NONE
};

pub(super) const RESPONSES: &[Controls] = &[
    GPT_WITHOUT_REASONING,
    Controls { models: GPT_ALWAYS_THINKING, ..GPT },
    Controls { models: &["gpt-6"], off: RESPONSES_OFF, ..GPT },
    Controls { models: &["gpt-5.1"], off: RESPONSES_OFF, efforts: UP_TO_HIGH, ..GPT },
    Controls { models: &["gpt-5."], off: RESPONSES_OFF, efforts: UP_TO_XHIGH, ..GPT },
    Controls { models: &["gpt-5", "o1", "o3", "o4"], efforts: UP_TO_HIGH, ..GPT },
    Controls { on: None, off: RESPONSES_OFF, is_guess: true, ..GPT },
];

const CHAT_OFF: Option<&str> = Some(r#"{"reasoning_effort":"none"}"#);
const CHAT: Controls = Controls { effort: Some(r#"{"reasoning_effort":$}"#), efforts: UP_TO_HIGH, ..NONE };

pub(super) const OPENAI_CHAT: &[Controls] = &[
    GPT_WITHOUT_REASONING,
    Controls { models: GPT_ALWAYS_THINKING, efforts: UP_TO_XHIGH, ..CHAT },
    // On this API these take tools only with reasoning off.
    Controls { models: &["gpt-5.4", "gpt-5.6", "gpt-6"], on: CHAT_OFF, off: CHAT_OFF, ..NONE },
    Controls { off: CHAT_OFF, is_guess: true, ..CHAT },
];

pub(super) const OPENROUTER: &[Controls] = &[Controls {
    on: Some(r#"{"reasoning":{"enabled":true}}"#),
    off: Some(r#"{"reasoning":{"enabled":false}}"#),
    budget: Some(r#"{"reasoning":{"max_tokens":$}}"#),
    budget_excludes_effort: true,
    efforts: UP_TO_XHIGH,
    is_guess: true,
    ..GPT
}];

pub(super) const QWEN: &[Controls] = &[Controls {
    insist: Some(r#"{"enable_thinking":true}"#),
    off: Some(r#"{"enable_thinking":false}"#),
    budget: Some(r#"{"enable_thinking":true,"thinking_budget":$}"#),
    is_guess: true,
    ..NONE
}];

pub(super) const DEEPSEEK: &[Controls] = &[Controls { off: DISABLED, efforts: &[Low, Medium, High, Max], ..CHAT }];
pub(super) const GEMINI: &[Controls] = &[CHAT];
pub(super) const OLLAMA: &[Controls] = &[Controls { off: CHAT_OFF, is_guess: true, ..CHAT }];
pub(super) const LOCAL: &[Controls] = &[Controls {
    insist: Some(r#"{"chat_template_kwargs":{"enable_thinking":true}}"#),
    off: Some(r#"{"chat_template_kwargs":{"enable_thinking":false}}"#),
    is_guess: true,
    ..CHAT
}];

/// What a request says about reasoning.
pub(super) struct Plan {
    pub fields: Value,
    /// What the user asked for and the model cannot do.
    pub unmet: Vec<String>,
}

pub(super) fn plan(rows: &[Controls], model: &str, wish: Reasoning, output_limit: Option<u64>) -> Plan {
    let controls = rows.iter().find(|row| row.models.iter().any(|start| model.starts_with(start))).unwrap_or(&NONE);
    let mut plan = Plan { fields: json!({}), unmet: Vec::new() };
    let mut effort = wish.effort;
    match (wish.thinking, controls.off) {
        (Thinking::Least, _) if controls.is_guess => {}
        (Thinking::Off | Thinking::Least, Some(off)) => {
            plan.unmet
                .extend(effort.take_if(|_| off.contains("effort")).map(|_| "takes no effort with thinking off".into()));
            // Providers refuse more than this with thinking off.
            plan.add_effort(controls, effort.take(), High);
            plan.add(off, Value::Null);
        }
        (Thinking::Off | Thinking::Least, None) => {
            plan.unmet.push("cannot turn its thinking off".into());
            controls.on.into_iter().for_each(|on| plan.add(on, Value::Null));
            effort = effort.or(controls.effort.map(|_| Low));
        }
        (Thinking::Default, _) => plan.turn_on(controls, None, output_limit),
        (Thinking::On, _) => {
            let never_thinks = controls.off.is_some_and(|off| off == "{}" || Some(off) == controls.on);
            plan.unmet.extend(never_thinks.then(|| "cannot think here".into()));
            plan.turn_on(controls, None, output_limit);
            controls.insist.into_iter().for_each(|on| plan.add(on, Value::Null));
        }
        (Thinking::Budget(tokens), _) => {
            let excluded = effort.take_if(|_| controls.budget_excludes_effort);
            plan.unmet.extend(excluded.map(|_| "takes no effort beside a thinking budget".into()));
            plan.turn_on(controls, Some(tokens), output_limit);
        }
    }
    plan.add_effort(controls, effort, Max);
    plan
}

impl Plan {
    fn turn_on(&mut self, controls: &Controls, asked: Option<u64>, output_limit: Option<u64>) {
        let limit = output_limit.unwrap_or(u64::MAX);
        let tokens = asked.or(controls.needs_budget.then_some(DEFAULT_BUDGET.min(limit / 2)));
        // The budget is part of the output, and must be below its limit.
        match controls.budget.zip(tokens).filter(|_| limit > MIN_BUDGET) {
            Some((budget, tokens)) => self.add(budget, tokens.clamp(MIN_BUDGET, limit - 1).into()),
            None => {
                self.unmet.extend(asked.map(|_| "takes no thinking budget here".into()));
                controls.on.into_iter().for_each(|on| self.add(on, Value::Null));
            }
        }
    }

    fn add_effort(&mut self, controls: &Controls, asked: Option<Effort>, highest: Effort) {
        let Some(asked) = asked else { return };
        let nearest = controls.efforts.iter().rfind(|effort| **effort <= asked.min(highest));
        let Some((template, effort)) = controls.effort.zip(nearest) else {
            return self.unmet.push("takes no effort setting here".into());
        };
        if *effort != asked {
            self.unmet.push(format!("runs at the effort {}, the nearest that it takes", json!(effort)));
        }
        self.add(template, json!(effort));
    }

    fn add(&mut self, template: &str, value: Value) {
        merge_json(&mut self.fields, &template.replace('$', &value.to_string()));
    }
}

pub(super) fn merge_json(target: &mut Value, json: &str) {
    json.parse().into_iter().for_each(|more| merge(target, more));
}

pub(super) fn merge(target: &mut Value, more: Value) {
    match more {
        Value::Object(fields) => fields.into_iter().for_each(|(name, field)| merge(&mut target[name], field)),
        value => *target = value,
    }
}
