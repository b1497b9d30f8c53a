//! The providers, as data.

use super::reasoning::{self, Controls};
use crate::protocol::{ApiKind, Failure};

#[derive(Debug)]
pub struct Vendor {
    pub name: &'static str,
    pub(super) api: ApiKind,
    pub(super) url: &'static str,
    pub(super) url_variable: &'static str,
    /// In order of precedence.
    pub key_variables: &'static [&'static str],
    /// Each header, with the variable that holds its value.
    pub(super) header_variables: &'static [(&'static str, &'static str)],
    /// Holds lines of `Name: value`.
    pub(super) custom_headers_variable: Option<&'static str>,
    pub(super) needs_key: bool,
    pub(super) model_prefixes: &'static [&'static str],
    /// Anyone can serve its models, so their names alone do not show where a request should go.
    pub(super) has_open_models: bool,
    pub(super) default_model: &'static str,
    /// An open model has neither its listed price nor its listed limits there.
    pub(super) is_self_hosted: bool,
    pub(super) takes_pdf: bool,
    pub(super) has_files_api: bool,
    pub(super) takes_cache_key: bool,
    /// Its `insufficient_quota` lasts a minute.
    pub(super) throttles_as_quota: bool,
    pub(super) chat: ChatQuirks,
}

#[derive(Debug)]
pub(super) struct ChatQuirks {
    pub output_limit_field: &'static str,
    pub controls: &'static [Controls],
    /// JSON for each request whose model starts with the prefix.
    pub extra_fields: Option<(&'static str, &'static str)>,
    pub echo: Echo,
}

/// What a provider wants back of the reasoning in its earlier replies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Echo {
    Nothing,
    /// `reasoning_content`, on every assistant message.
    Text,
    /// `reasoning_details`.
    Details,
    /// Each call's `extra_content`.
    CallSignatures,
}

const PLAIN_CHAT: ChatQuirks =
    ChatQuirks { output_limit_field: "max_tokens", controls: &[], extra_fields: None, echo: Echo::Nothing };

const HOSTED: Vendor = Vendor {
    name: "",
    api: ApiKind::Chat,
    url: "",
    url_variable: "",
    key_variables: &[],
    header_variables: &[],
    custom_headers_variable: None,
    needs_key: true,
    model_prefixes: &[],
    has_open_models: false,
    default_model: "",
    is_self_hosted: false,
    takes_pdf: false,
    has_files_api: false,
    takes_cache_key: false,
    throttles_as_quota: false,
    chat: PLAIN_CHAT,
};

pub(super) static ANTHROPIC: Vendor = Vendor {
    name: "anthropic",
    api: ApiKind::Messages,
    url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    custom_headers_variable: Some("ANTHROPIC_CUSTOM_HEADERS"),
    model_prefixes: &["claude-"],
    default_model: "claude-sonnet-5-6",
    takes_pdf: true,
    has_files_api: true,
    ..HOSTED
};

static OPENAI: Vendor = Vendor {
    name: "openai",
    api: ApiKind::Responses,
    url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    header_variables: &[("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")],
    model_prefixes: &["gpt-3", "gpt-4", "gpt-5", "gpt-6", "gpt-7", "o1", "o3", "o4"],
    default_model: "gpt-6.1-terra",
    takes_pdf: true,
    has_files_api: true,
    takes_cache_key: true,
    chat: ChatQuirks { output_limit_field: "max_completion_tokens", controls: reasoning::OPENAI_CHAT, ..PLAIN_CHAT },
    ..HOSTED
};

pub(super) static OPENROUTER: Vendor = Vendor {
    name: "openrouter",
    url: "https://openrouter.ai/api/v1",
    url_variable: "OPENROUTER_BASE_URL",
    key_variables: &["OPENROUTER_API_KEY"],
    has_open_models: true,
    default_model: "anthropic/claude-sonnet-5.6",
    takes_pdf: true,
    chat: ChatQuirks {
        controls: reasoning::OPENROUTER,
        extra_fields: Some(("anthropic/", r#"{"cache_control":{"type":"ephemeral"}}"#)),
        echo: Echo::Details,
        ..PLAIN_CHAT
    },
    ..HOSTED
};

static MINIMAX: Vendor = Vendor {
    name: "minimax",
    url: "https://api.minimax.io/v1",
    url_variable: "MINIMAX_BASE_URL",
    key_variables: &["MINIMAX_API_KEY"],
    model_prefixes: &["MiniMax-", "minimax-"],
    has_open_models: true,
    default_model: "MiniMax-M3",
    // Otherwise its thinking comes inside the answer's text.
    chat: ChatQuirks { extra_fields: Some(("", r#"{"reasoning_split":true}"#)), echo: Echo::Details, ..PLAIN_CHAT },
    ..HOSTED
};

static ALIBABA_CLOUD: Vendor = Vendor {
    name: "alibabacloud",
    url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    url_variable: "DASHSCOPE_BASE_URL",
    key_variables: &["DASHSCOPE_API_KEY"],
    model_prefixes: &["qwen"],
    has_open_models: true,
    default_model: "qwen4-max",
    throttles_as_quota: true,
    chat: ChatQuirks { controls: reasoning::QWEN, ..PLAIN_CHAT },
    ..HOSTED
};

static DEEPSEEK: Vendor = Vendor {
    name: "deepseek",
    url: "https://api.deepseek.com",
    url_variable: "DEEPSEEK_BASE_URL",
    key_variables: &["DEEPSEEK_API_KEY"],
    model_prefixes: &["deepseek-"],
    has_open_models: true,
    default_model: "deepseek-v4-pro",
    chat: ChatQuirks { controls: reasoning::DEEPSEEK, echo: Echo::Text, ..PLAIN_CHAT },
    ..HOSTED
};

static GEMINI: Vendor = Vendor {
    name: "gemini",
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    url_variable: "GEMINI_BASE_URL",
    key_variables: &["GEMINI_API_KEY"],
    model_prefixes: &["gemini-"],
    default_model: "gemini-3.8-flash",
    chat: ChatQuirks { controls: reasoning::GEMINI, echo: Echo::CallSignatures, ..PLAIN_CHAT },
    ..HOSTED
};

static OLLAMA: Vendor = Vendor {
    name: "ollama",
    url: "http://localhost:11434/v1",
    url_variable: "OLLAMA_BASE_URL",
    key_variables: &["OLLAMA_API_KEY"],
    needs_key: false,
    is_self_hosted: true,
    chat: ChatQuirks { controls: reasoning::OLLAMA, ..PLAIN_CHAT },
    ..HOSTED
};

pub(super) static LOCAL: Vendor = Vendor {
    name: "local",
    url: "http://127.0.0.1:8080/v1",
    url_variable: "LOCAL_BASE_URL",
    key_variables: &["LOCAL_API_KEY"],
    needs_key: false,
    default_model: "local",
    is_self_hosted: true,
    chat: ChatQuirks { controls: reasoning::LOCAL, ..PLAIN_CHAT },
    ..HOSTED
};

pub static VENDORS: [&Vendor; 9] =
    [&ANTHROPIC, &OPENAI, &OPENROUTER, &MINIMAX, &ALIBABA_CLOUD, &DEEPSEEK, &GEMINI, &OLLAMA, &LOCAL];

pub fn named(name: &str) -> Result<&'static Vendor, Failure> {
    find(name).ok_or_else(|| {
        let known = VENDORS.map(|vendor| vendor.name).join(", ");
        Failure::invalid_option(format!("unknown provider {name:?}; choose one of {known}"))
    })
}

pub(super) fn find(name: &str) -> Option<&'static Vendor> {
    VENDORS.into_iter().find(|vendor| vendor.name.eq_ignore_ascii_case(name))
}
