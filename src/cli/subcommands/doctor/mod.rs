//! `helmline doctor`: whether a session with these flags would work here, and how to fix what would not.
//!
//! It starts only what such a session would, so nothing of a repository that is not trusted, and it runs no hook.

mod machine;
mod model;
mod servers;

use super::redact;
use crate::{
    cli::{
        block_on,
        console::{self, printable},
    },
    config::{self, Environment},
    frontend::exit,
    protocol::{Failure, Options},
    session::{Parts, Shared},
};

struct Finding {
    subject: &'static str,
    grade: Grade,
    text: String,
}

enum Grade {
    Fine,
    /// Sessions work. This and `Broken` say what to do.
    Doubtful(String),
    Broken(String),
}

impl Finding {
    fn fine(subject: &'static str, text: impl ToString) -> Self {
        Self { subject, grade: Grade::Fine, text: text.to_string() }
    }

    fn doubtful(subject: &'static str, text: impl ToString, fix: impl ToString) -> Self {
        Self { grade: Grade::Doubtful(fix.to_string()), ..Self::fine(subject, text) }
    }

    fn broken(subject: &'static str, text: impl ToString, fix: impl ToString) -> Self {
        Self { grade: Grade::Broken(fix.to_string()), ..Self::fine(subject, text) }
    }
}

/// Prints each finding as it comes, since a check may wait for a network.
struct Report {
    env: Environment,
    is_healthy: bool,
}

impl Report {
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) -> Result<(), Failure> {
        for Finding { subject, grade, mut text } in findings {
            self.is_healthy &= !matches!(grade, Grade::Broken(_));
            let (mark, fix) = match grade {
                Grade::Fine => ("ok", None),
                Grade::Doubtful(fix) => ("warn", Some(fix)),
                Grade::Broken(fix) => ("FAIL", Some(fix)),
            };
            self.env.hide_secrets(&mut text);
            let fix = fix.map(|fix| format!("{:16}fix: {}\n", "", printable(&fix))).unwrap_or_default();
            console::print(&format!("{mark:6}{subject:10}{}\n{fix}", printable(&text)))?;
        }
        Ok(())
    }
}

pub(super) fn run(options: Options, shared: Shared) -> Result<u8, Failure> {
    block_on(async {
        let parts = Parts::assemble(options, &shared).map_err(redact::failure);
        let env = parts.as_ref().map_or(&shared.env, |parts| &parts.config.env);
        let mut report = Report { env: env.clone(), is_healthy: true };
        report.add(configuration(&parts))?;
        report.add(config::home_folder(&shared.env).iter().flat_map(|home| machine::home(home)))?;
        report.add([machine::shell(env).await, machine::sandbox()])?;
        if let Ok(parts) = &parts {
            report.add([machine::store(parts).await])?;
            report.add(model::check(parts).await)?;
            report.add(servers::check(parts).await)?;
        }
        Ok(if report.is_healthy { exit::SUCCESS } else { exit::FAILURE })
    })
}

fn configuration(parts: &Result<Parts, Failure>) -> Vec<Finding> {
    let parts = match parts {
        Ok(parts) => parts,
        Err(failure) => {
            let fix = "mend that file or flag (`helmline plugin remove` and `mcp remove` work meanwhile), then run \
                       doctor again to check the store, key, endpoint and MCP servers";
            return vec![Finding::broken("config", failure, fix)];
        }
    };
    let trust = if parts.config.discovery.trusted { "trusted" } else { "not trusted" };
    let summary = format!("helmline {} in {} ({trust})", crate::VERSION, parts.config.cwd.display());
    let doubt = |notice: &String| match notice.split_once(". To allow them, ") {
        Some((skipped, how)) => Finding::doubtful("config", skipped, format!("read them, and to allow them, {how}")),
        None => Finding::doubtful("config", notice, "correct or remove what it names"),
    };
    [Finding::fine("config", summary)].into_iter().chain(parts.notices.iter().map(doubt)).collect()
}
