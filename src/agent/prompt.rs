//! Recording a prompt, with what the model must know beside it.

use super::{Input, note, turn::Turn};
use crate::{
    history::{image, pdf},
    protocol::{Block, Content, Failure, HookDetails, HookEvent, MediaSource, UserFrame},
    store::Entry,
    support::task::blocking,
};

pub(super) const COMMAND_NOTE: &str = "The user's command stands for this:";

impl Turn<'_> {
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
