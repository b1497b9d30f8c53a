//! A session's skills, slash commands and agents. Only their descriptions are kept until one is used.

mod agent_tool;
mod agents;
mod discovery;
mod document;
mod skill;
mod skill_tool;

use std::{collections::BTreeMap, sync::Arc};

pub use agents::{AgentKind, DEFAULT_AGENT, SUBAGENT_PROMPT};
pub use discovery::markdown_files;
pub use skill::{Piece, Skill, SkillRules, fill, words_of};

use crate::{
    config::Config,
    permission::Policy,
    protocol::{AgentInfo, SlashCommand},
    support::text,
    tool::Tool,
};

/// For all descriptions in one tool's, which every request carries.
const MAX_LISTING_BYTES: usize = 16 << 10;
const MIN_DESCRIPTION_BYTES: usize = 40;

#[derive(Debug, Default)]
pub struct Library {
    pub skills: BTreeMap<String, Skill>,
    pub agents: BTreeMap<String, AgentKind>,
    /// Text for the system prompt, by name.
    pub output_styles: BTreeMap<String, String>,
    /// What was left out, and why.
    pub notices: Vec<String>,
    has_slash_commands: bool,
}

impl Library {
    pub fn discover(config: &Config, policy: &Policy) -> Self {
        let extensions = &config.extensions;
        let built_in = Skill::built_in().into_iter().filter(|_| extensions.has_slash_commands);
        let mut library = Self {
            skills: built_in.map(|skill| (skill.command.name.clone(), skill)).collect(),
            agents: agents::built_in().into(),
            has_slash_commands: extensions.has_slash_commands,
            ..Self::default()
        };
        discovery::fill(&mut library, config, &policy.read_filter("/".as_ref()));
        let given = extensions.agents.clone().into_iter();
        library.agents.extend(given.map(|(name, definition)| (name, AgentKind { definition, is_trusted: true })));
        if let Some(chosen) = &extensions.skills {
            library.skills.iter_mut().for_each(|(name, skill)| skill.is_for_model &= chosen.contains(name));
            let unknown = chosen.iter().filter(|name| !name.is_empty() && !library.skills.contains_key(*name));
            library.notices.extend(unknown.map(|name| format!("--skills names {name}, but there is no such skill")));
        }
        library
    }

    /// By its name, or in any case, or without its plugin's name if that leaves no doubt.
    pub fn find<'a, T>(items: &'a BTreeMap<String, T>, wanted: &str) -> Option<(&'a str, &'a T)> {
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut fitting = items.iter().filter(|(name, _)| fits(name));
            fitting.next().filter(|_| fitting.next().is_none())
        };
        let found = items.get_key_value(wanted).or_else(|| only(&|name| name.eq_ignore_ascii_case(wanted)));
        let found = found.or_else(|| only(&|name| name.split_once(':').is_some_and(|(_, own)| own == wanted)));
        found.map(|(name, item)| (name.as_str(), item))
    }

    /// Those that a user can type.
    pub fn commands(&self) -> Vec<SlashCommand> {
        let own = [
            ("clear", "Start a new conversation; this one stays stored", ""),
            ("compact", "Replace the conversation by a summary", "[what to keep]"),
        ];
        let own = own.into_iter().filter(|_| self.has_slash_commands).map(|(name, description, hint)| SlashCommand {
            name: name.into(),
            description: description.into(),
            argument_hint: hint.into(),
        });
        own.chain(self.skills.values().filter(|skill| skill.is_for_user).map(|skill| skill.command.clone())).collect()
    }

    pub fn agent_infos(&self) -> Vec<AgentInfo> {
        let info = |(name, kind): (&String, &AgentKind)| AgentInfo {
            name: name.clone(),
            description: text::clip(&kind.definition.description, 4096).into(),
        };
        self.agents.iter().map(info).collect()
    }

    /// The Agent tool, and the Skill tool if there is a skill for the model.
    pub fn tools(self: &Arc<Self>) -> Vec<Arc<dyn Tool>> {
        let mut tools: Vec<Arc<dyn Tool>> = vec![Arc::new(agent_tool::AgentTool::new(self.clone()))];
        if self.skills.values().any(|skill| skill.is_for_model) {
            tools.push(Arc::new(skill_tool::SkillTool::new(self.clone())));
        }
        tools
    }
}

/// A line for each name and description. With many, each description is cut to its share.
fn listing(items: Vec<(&String, &String)>) -> String {
    let total: usize = items.iter().map(|(_, description)| description.len()).sum();
    let share = if total > MAX_LISTING_BYTES { MAX_LISTING_BYTES / items.len() } else { total };
    let line = |(name, description): (&String, &String)| match share {
        ..MIN_DESCRIPTION_BYTES if total > MAX_LISTING_BYTES => format!("\n- {name}"),
        _ => format!("\n- {name}: {}", text::clip(description, share).replace('\n', " ")),
    };
    items.into_iter().map(line).collect()
}
