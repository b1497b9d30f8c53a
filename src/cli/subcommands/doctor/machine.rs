//! The checks of the home folder, the store, the shell and the sandbox.

use std::{io, path::Path, time::Duration};

use super::Finding;
use crate::{
    config::{Environment, credentials},
    process::{Keepers, Launch, Sandbox, files},
    session::Parts,
    store::{Filter, Query},
};

const TIME_LIMIT: Duration = Duration::from_secs(20);

pub(super) fn home(home: &Path) -> Vec<Finding> {
    // The folder itself is made on first use.
    let writable = tempfile::tempfile_in(home.ancestors().find(|folder| folder.exists()).unwrap_or(home));
    let mut findings = vec![match writable {
        Ok(_) => Finding::fine("home", home.display()),
        Err(error) => Finding::broken(
            "home",
            format!("cannot write in {}: {error}", home.display()),
            "make it a folder that you can write, or set HELMLINE_HOME to one",
        ),
    }];
    let keys = credentials::path(home);
    if keys.metadata().is_ok_and(|metadata| !files::is_private(&metadata)) {
        let fix = format!("chmod 600 {}", shlex::try_quote(&keys.to_string_lossy()).unwrap_or_default());
        findings.push(Finding::doubtful("home", "other users may be able to read the stored keys", fix));
    }
    findings
}

pub(super) async fn store(Parts { store, config, .. }: &Parts) -> Finding {
    let (place, fix) = match store.is_shared() {
        true => ("PostgreSQL", "check that the database runs, and the URL in --session-store"),
        false => ("the home folder", "make projects/ in the home folder readable"),
    };
    let search = store.search(Query { cwd: Some(config.cwd.clone()), filter: Filter::All, after: None, limit: 1 });
    match tokio::time::timeout(TIME_LIMIT, search).await {
        Ok(Ok(_)) => Finding::fine("store", format!("sessions are kept in {place}")),
        Ok(Err(failure)) => Finding::broken("store", failure, fix),
        Err(_) => Finding::broken("store", format!("{place} did not answer in {TIME_LIMIT:?}"), fix),
    }
}

/// Starts bash as the Bash tool does, but outside the workspace, where a relative `PATH` finds nothing of it.
pub(super) async fn shell(env: &Environment) -> Finding {
    let launch = Launch {
        program: "bash".into(),
        args: vec!["-c".into(), ":".into()],
        cwd: "/".into(),
        env: env.for_children().map(|(name, value)| (name.into(), value.into())).collect(),
        sandbox: None,
        reads_stdin: false,
    };
    let run = async {
        let (mut child, _pipes) = Keepers::default().spawn(&launch).await?;
        child.exit().await
    };
    let fix = "install bash, put it on PATH, and check the file that BASH_ENV names, if it is set";
    match tokio::time::timeout(TIME_LIMIT, run).await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
        Ok(exit) if exit.code == 0 => Finding::fine("shell", "bash runs"),
        Ok(exit) => Finding::broken("shell", format!("bash exits with {}", exit.code), fix),
        Err(error) => Finding::broken("shell", format!("cannot run bash: {error}"), fix),
    }
}

pub(super) fn sandbox() -> Finding {
    match Sandbox::probe() {
        Ok(()) => Finding::fine("sandbox", "--sandbox can be enforced"),
        Err(error) => Finding::doubtful(
            "sandbox",
            format!("--sandbox cannot be enforced: {error}"),
            "use Linux 6.2 or later with Landlock on, and let a container make its system calls",
        ),
    }
}
