//! A pipeline's progress, and its questions. Their answers are prompts.

use std::io::{self, Write};

use super::{Break, Repl, screen::Screen};
use crate::{
    agent::{check_plan, graph_of},
    config::pipeline::{MAX_PLAN_BYTES, read_plan},
    frontend::{
        print::Verbosity,
        terminal::{BOLD, CYAN, DIM, GREEN, Line, RED, YELLOW},
    },
    protocol::{PipelineEvent, PipelinePlan, PipelineReport, PipelineWait, StepStatus},
    support::text,
};

pub(super) fn show(event: PipelineEvent, is_dry_run: bool, screen: &mut Screen) {
    let (mark, step, remark) = match event {
        _ if !screen.shows(Verbosity::Warnings) => return,
        // Otherwise the reply draws it.
        PipelineEvent::Planned { plan, needs_approval: false } if !is_dry_run => return draw(&plan, screen),
        PipelineEvent::StepStarted { step, .. } => (Line::new(CYAN, "▸ "), step, None),
        PipelineEvent::StepEnded(report) => match report.status {
            StepStatus::Completed => (Line::new(GREEN, "✓ "), report.step, None),
            StepStatus::Failed => (Line::new(RED, "✗ "), report.step, report.error),
            other => (Line::new(YELLOW, "- "), report.step, Some(format!("{other:?}").to_lowercase())),
        },
        _ => return,
    };
    let remark = remark.map(|remark| format!(": {}", remark.replace('\n', " "))).unwrap_or_default();
    screen.print(mark.hang(&Line::new(BOLD, &format!("Step {step}")).and(DIM, &remark), screen.width()));
}

fn draw(plan: &PipelinePlan, screen: &mut Screen) {
    screen.gap();
    screen.markdown(&graph_of(plan));
    screen.gap();
}

impl Repl<'_> {
    /// `None` if the run waits for nothing.
    pub(super) async fn answer_pipeline(&mut self, report: PipelineReport) -> Result<Option<String>, Break> {
        let (question, words) = match (report.stop.waiting_for, report.plan) {
            (None, _) => return Ok(None),
            (Some(PipelineWait::Plan), Some(plan)) => return self.review(plan).await.map(Some),
            (Some(PipelineWait::Resume), _) => ("It was cut off. Go on with the run?", ["continue", "no"]),
            _ => ("Run the step?", ["yes", "no"]),
        };
        Ok(Some(self.console.choose(question, &words).await?.into()))
    }

    /// To leave the editor is no yes: what it saved is checked, drawn and asked about again.
    async fn review(&mut self, proposed: PipelinePlan) -> Result<String, Break> {
        let mut source =
            serde_saphyr::to_string(&proposed).unwrap_or_else(|_| format!("{:#}", serde_json::json!(proposed)));
        let mut plan = Some(proposed.clone());
        loop {
            let answer = match plan {
                Some(_) => self.console.choose("Run the plan, or edit it?", &["yes", "no", "edit"]).await?,
                None => self.console.choose("Edit it again?", &["edit", "no"]).await?,
            };
            match answer {
                "edit" => {}
                "yes" if plan.as_ref() != Some(&proposed) => return Ok(serde_json::json!(plan).to_string()),
                answer => return Ok(answer.into()),
            }
            match self.edit(&source).await {
                Ok(edited) => source = edited,
                Err(error) => {
                    self.console.screen.error(&format!("the plan was not changed: {error}"));
                    continue;
                }
            }
            let checked = read_plan(&source).and_then(|plan| check_plan(&plan, &self.session.policy).map(|()| plan));
            match &checked {
                Ok(plan) => draw(plan, &mut self.console.screen),
                Err(why) => self.console.screen.error(&format!("that cannot be used as a plan: {why}")),
            }
            plan = checked.ok();
        }
    }

    /// The variables are the user's own, and never a repository's.
    async fn edit(&mut self, source: &str) -> io::Result<String> {
        let env = &self.shared.env;
        let editor = ["VISUAL", "EDITOR"].into_iter().find_map(|name| env.get(name)).unwrap_or("vi");
        let mut file = tempfile::Builder::new().prefix("helmline-plan-").suffix(".yaml").tempfile()?;
        file.write_all(source.as_bytes())?;
        // Such a variable may hold flags, so a shell reads it. The path stays an argument.
        let mut command = tokio::process::Command::new("sh");
        command.arg("-c").arg(format!("exec {editor} \"$1\"")).arg("sh").arg(file.path());
        let status = self.console.lend(command.env_clear().envs(env.for_children())).await?;
        if !status.success() {
            return Err(io::Error::other(format!("{editor} ended with {status}")));
        }
        text::read_file(file.path(), MAX_PLAN_BYTES)
    }
}
