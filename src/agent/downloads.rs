//! `--file`: fetching files from the provider into the workspace, before the first prompt is answered.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use tempfile::NamedTempFile;

use super::turn::Turn;
use crate::{
    process::files::{self, Readers},
    protocol::Failure,
    provider::retry::Retries,
    store::{Entry, Fetched},
    support::task::blocking,
};

impl Turn<'_> {
    pub(super) async fn fetch_files(&mut self) -> Result<(), Failure> {
        let agent = self.agent;
        for (id, path) in &agent.config.model.files[agent.files_fetched.load(Ordering::Relaxed)..] {
            let fetched = Fetched { id: id.clone(), path: path.to_string_lossy().into() };
            // The session may have changed it since. Another host may not have it.
            if !self.conversation.fetched.contains(&fetched) || !agent.config.cwd.join(path).exists() {
                self.download(id, path).await?;
                self.record([Entry::Fetched(fetched)]).await?;
            }
            agent.files_fetched.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    }

    async fn download(&self, id: &str, path: &Path) -> Result<(), Failure> {
        let agent = self.agent;
        let named = |message: &dyn std::fmt::Display| format!("--file {id}:{}: {message}", path.display());
        let unwritable = |error: io::Error| Failure::invalid_option(named(&error));
        let target = agent.config.cwd.join(path);
        let mut retries = Retries::new(agent.config.limits.max_retries);
        let file = loop {
            let (mut file, env) = (file_beside(&target, &agent.config.cwd).map_err(unwritable)?, agent.env());
            let download = agent.commons.provider.download(self.job.model(), id, &env, file.as_file_mut());
            let Err(failure) = self.job.halt.unless_requested(download).await? else { break file };
            let mut message = named(&failure);
            env.hide_secrets(&mut message);
            let (_, wait) = retries.after(&failure.clone().into()).ok_or(Failure { message, ..failure })?;
            self.job.halt.unless_requested(tokio::time::sleep(wait)).await?;
        };
        blocking(move || put_in_place(file, target)).await.map_err(unwritable)
    }
}

fn file_beside(target: &Path, workspace: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(workspace);
    if !folder.ancestors().find_map(|known| known.canonicalize().ok()).is_some_and(|real| real.starts_with(workspace)) {
        return Err(io::Error::other("a link leads out of the workspace"));
    }
    fs::create_dir_all(folder)?;
    files::draft_in(folder, Readers::Usual)
}

/// A file that is there already is never replaced.
fn put_in_place(file: NamedTempFile, target: PathBuf) -> io::Result<()> {
    match file.persist_noclobber(&target) {
        Ok(_) => Ok(()),
        Err(refused) if refused.error.kind() != io::ErrorKind::AlreadyExists => Err(refused.error),
        Err(refused) if target.is_file() && fs::read(&target)? == fs::read(refused.file.path())? => Ok(()),
        Err(_) => Err(io::Error::other("a different file is there already")),
    }
}
