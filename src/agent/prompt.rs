//! The start of a turn: announcing it, and recording the prompt with what the model must know beside it.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, atomic::Ordering},
};

use xxhash_rust::xxh3::Xxh3Default;

use super::{Input, instructions, note, turn::Turn};
use crate::{
    config::Environment,
    extension::library::Skill,
    history::{MediaRemoval, image, pdf, size::tokens_of},
    protocol::{
        BASE_PROTOCOL_RELEASE, Block, Content, Failure, HookDetails, HookEvent, MediaSource, PermissionMode,
        PluginPath, SystemEvent, TurnInit, UserFrame,
    },
    provider::routing::Route,
    store::{Entry, EpochStart},
    support::task::blocking,
};

const COMMAND_NOTE: &str = "The user's command stands for this:";
const SANDBOX_NOTE: &str = " Commands run in a sandbox: they write only here and in $TMPDIR, and have no network.";

impl Turn<'_> {
    /// A halt cuts the waits short. The turn sees it once its prompt is recorded.
    pub(super) async fn begin(&mut self, has_cleared: bool) {
        let (agent, halt) = (self.agent, &self.job.halt);
        for servers in agent.servers() {
            let _ = halt.unless_requested(servers.settled()).await;
        }
        self.announce();
        let (is_fresh, resume) = (
            agent.is_fresh.swap(false, Ordering::Relaxed),
            agent.config.start.resume.as_ref().filter(|_| agent.lineage.is_none()),
        );
        let opening = resume.map_or("startup", |resume| if resume.fork { "fork" } else { "resume" });
        if let Some(source) = has_cleared.then_some("clear").or(is_fresh.then_some(opening)) {
            let _ = agent
                .fire(HookEvent::SessionStart, halt, || HookDetails { source: Some(source), ..HookDetails::default() })
                .await;
        }
        if self.conversation.system_prompt.is_none() {
            let (config, policy, workspace) = (agent.config.clone(), agent.policy(), agent.workspace.clone());
            let reports_stale_files = is_fresh && resume.is_some_and(|resume| !resume.ignores_stale_files);
            let mut prompt = blocking(move || {
                if reports_stale_files {
                    workspace.report_stale_files();
                }
                instructions::system_prompt(&config, &policy)
            })
            .await;
            agent
                .servers()
                .flat_map(|servers| servers.instructions())
                .for_each(|told| prompt.text.extend(["\n\n", &told]));
            agent.env().hide_secrets(&mut prompt.text);
            prompt.warnings.into_iter().for_each(|warning| agent.outbox.warn(warning));
            self.conversation.prefix_tokens = tokens_of(prompt.text.len()) + agent.tool_tokens();
            self.conversation.system_prompt = Some(prompt.text);
        }
    }

    /// Records the prompts that no hook rejects, and says whether there were any.
    pub(super) async fn take_prompts(&mut self, inputs: Vec<Input>) -> Result<bool, Failure> {
        let mut prompts = Vec::new();
        for Input { uuid, content, is_literal, .. } in inputs {
            let content = self.made_fit(content).await;
            let blocks = content.clone().into_blocks();
            let text = || blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n");
            let details = || HookDetails { prompt: Some(text()), ..HookDetails::default() };
            if let Some(reason) = self.agent.fire(HookEvent::UserPromptSubmit, &self.job.halt, details).await?.blocked()
            {
                self.agent.outbox.warn(format!("a hook rejected the prompt: {reason}"));
                continue;
            }
            let meaning = if is_literal { Vec::new() } else { Box::pin(self.expand_command(&blocks)).await? };
            self.requests.extend(blocks.into_iter().chain(meaning.clone()));
            let frame = UserFrame::new(content, uuid, self.agent.outbox.session_id());
            prompts.push(Entry::Prompt(UserFrame { is_replay: self.agent.config.replay_user_messages, ..frame }));
            prompts.extend(meaning.into_iter().map(|block| match block {
                Block::Text { text } => note(&format!("{COMMAND_NOTE}\n\n{text}")),
                medium => Entry::User(UserFrame {
                    is_synthetic: true,
                    ..self.user_frame(Content::Blocks(vec![medium]), None)
                }),
            }));
        }
        if prompts.is_empty() {
            return Ok(false);
        }
        if self.agent.lineage.is_none() {
            self.agent.workspace.prompt_taken();
        }
        let entries: Vec<Entry> = self.news().into_iter().chain(prompts).collect();
        self.record(entries).await.map(|()| true)
    }

    /// What has changed since the last request. The tools can change inside a turn, when the host adds a rule.
    pub(super) fn news(&mut self) -> Vec<Entry> {
        self.agent
            .servers()
            .flat_map(|servers| servers.take_warnings())
            .for_each(|warning| self.agent.outbox.warn(warning));
        let of_tools = self.agent.workspace.news().into_iter().map(|news| note(&news));
        self.new_epoch().into_iter().chain(self.new_situation()).chain(of_tools).collect()
    }

    /// What changes from day to day goes in a message, since a change to the system prompt would lose the cache.
    fn new_situation(&mut self) -> Option<Entry> {
        let plan = match self.agent.mode() {
            PermissionMode::Plan => " Plan mode is on: investigate and propose a plan, and change nothing.",
            _ if self.conversation.situation.as_ref().is_some_and(|told| told.contains(" Plan mode is o")) => {
                " Plan mode is off."
            }
            _ => "",
        };
        let (cwd, system) = (self.agent.config.cwd.display(), std::env::consts::OS);
        let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
        let confined = if self.agent.config.permissions.sandbox { SANDBOX_NOTE } else { "" };
        let situation = format!("Workspace: {cwd} ({system}). Date: {today} UTC.{confined}{plan}");
        let is_news = self.conversation.situation.replace(situation.clone()).as_ref() != Some(&situation);
        is_news.then(|| note(&situation))
    }

    /// Hashing their schemas would be a tenth of a step's work.
    fn tools_fingerprint(&mut self) -> u64 {
        let (offered, (known, fingerprint)) = (self.agent.offered_tools(), &mut self.conversation.hashed_tools);
        if offered.len() != known.len() || !offered.iter().zip(&*known).all(|(tool, known)| Arc::ptr_eq(tool, known)) {
            let mut hasher = Xxh3Default::new();
            offered.iter().for_each(|tool| tool.spec().hash(&mut hasher));
            (*known, *fingerprint) = (offered, hasher.finish());
        }
        *fingerprint
    }

    fn new_epoch(&mut self) -> Option<Entry> {
        let mut hasher = Xxh3Default::new();
        self.tools_fingerprint().hash(&mut hasher);
        let (agent, env) = (self.agent, self.agent.env());
        let route = self.route(&env);
        (route.vendor.name, route.api, self.job.model(), self.job.reasoning).hash(&mut hasher);
        self.conversation.system_prompt.hash(&mut hasher);
        let prefix = format!("{:016x}", hasher.finish());
        (self.conversation.prefix.as_ref() != Some(&prefix)).then(|| {
            let unmet = route.unmet(self.job.reasoning, agent.config.limits.max_output_tokens);
            unmet.into_iter().for_each(|warning| agent.outbox.warn(warning));
            self.epoch_start(prefix, None)
        })
    }

    pub(super) fn epoch_start(&self, prefix: String, removed: Option<MediaRemoval>) -> Entry {
        let self_hosted_model = self.route(&self.agent.env()).self_hosted_name();
        Entry::Epoch(EpochStart { prefix, removed, self_hosted_model })
    }

    fn route<'a>(&'a self, env: &'a Environment) -> Route<'a> {
        Route::to(self.job.model(), &self.agent.config.model, env)
    }

    fn announce(&self) {
        let (agent, library, extensions) = (self.agent, self.agent.library(), &self.agent.config.extensions);
        // Hosts look for the Agent tool under its older name.
        let listed = |name: &str| if name == "Agent" { "Task" } else { name }.into();
        let plugin = |plugin: &crate::config::Plugin| PluginPath {
            name: plugin.name.clone(),
            path: plugin.root.display().to_string(),
        };
        let is_offered = |skill: &&Skill| skill.is_skill && (skill.is_for_model || extensions.skills.is_none());
        agent.outbox.system(SystemEvent::Init(Box::new(TurnInit {
            cwd: agent.config.cwd.to_string_lossy().into_owned(),
            model: self.job.model().into(),
            permission_mode: agent.mode(),
            api_key_source: agent.key_source(self.job.model()),
            claude_code_version: BASE_PROTOCOL_RELEASE,
            helmline_version: crate::VERSION,
            output_style: extensions.output_style().into(),
            tools: agent.offered_tools().iter().map(|tool| listed(tool.name())).collect(),
            slash_commands: agent.slash_commands().into_iter().map(|command| command.name).collect(),
            agents: library.agents.keys().cloned().collect(),
            skills: library.skills.values().filter(is_offered).map(|skill| skill.command.name.clone()).collect(),
            mcp_servers: agent.commons.servers.states(),
            plugins: extensions.plugins.iter().map(plugin).collect(),
        })));
        std::mem::take(&mut *agent.notices.lock()).into_iter().for_each(|notice| agent.outbox.warn(notice));
    }

    /// Without our credentials, and with media that the provider will take.
    async fn made_fit(&self, mut content: Content) -> Content {
        let env = self.agent.env();
        content.for_each_text(|text| env.hide_secrets(text));
        let Content::Blocks(mut blocks) = content else { return content };
        let route = self.route(&env);
        for block in &mut blocks {
            let (kind, fit, source): (_, fn(&_) -> _, _) = match block {
                Block::Image { source } => ("image", image::from_source, source.clone()),
                Block::Document { source: MediaSource::Text { data } } => {
                    env.hide_secrets(data);
                    continue;
                }
                Block::Document { source } => ("attached PDF", pdf::from_source, source.clone()),
                _ => continue,
            };
            let fitted = self.job.halt.unless_requested(blocking(move || fit(&source))).await;
            *block = fitted.unwrap_or_else(|halt| Err(halt.message)).unwrap_or_else(|reason| {
                self.agent.outbox.warn(format!("an {kind} in the prompt was left out: {reason}"));
                Block::text(format!("[An {kind} was left out: {reason}.]"))
            });
            if matches!(block, Block::Document { .. }) && !route.takes_pdf() {
                self.agent
                    .outbox
                    .warn(format!("{} takes no PDFs, so the model will not see this one", route.vendor.name));
            }
        }
        Content::Blocks(blocks)
    }
}

/// What a note told the model of its situation, if it is such a note.
pub(super) fn situation_in(text: &str) -> Option<&str> {
    text.strip_prefix(super::NOTE_START)?.strip_suffix("</system-note>").filter(|told| told.starts_with("Workspace: "))
}

/// Whether it is a note that is neither the situation nor part of a prompt.
pub(super) fn is_news(text: &str) -> bool {
    text.strip_prefix(super::NOTE_START).is_some_and(|told| !told.starts_with(COMMAND_NOTE))
        && situation_in(text).is_none()
}
