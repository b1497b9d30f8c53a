//! Where a run takes place: `--worktree`, `--from-pr`, and going back to the worktree of a resumed session.

mod earlier;
mod git;
mod untouched;
mod worktree;

use std::path::{Path, PathBuf};

use git::Repository;
use worktree::Worktree;

use super::{block_on, console::say};
use crate::{
    config::{Config, Environment},
    protocol::{Failure, Options},
    session::Shared,
    store::{Store, Stored, lookup},
};

/// An empty value stands for the flag alone.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct PlaceFlags {
    /// Go on with the session that created this pull request [default: the last used that created one]
    #[arg(long, value_name = "NUMBER|URL", num_args = 0..=1, default_missing_value = "", help_heading = "Sessions")]
    #[arg(conflicts_with_all = ["resume", "continue"])]
    from_pr: Option<String>,
    /// Work in a git worktree, .claude/worktrees/NAME, which is made on first use [default: a new name]
    #[arg(short, long, value_name = "NAME", num_args = 0..=1, default_missing_value = "", help_heading = "Workspace")]
    worktree: Option<String>,
}

impl PlaceFlags {
    /// The configuration where the user stands, before the session or its folder is known.
    pub fn config_here(&self, options: &Options, env: &Environment) -> Result<Config, Failure> {
        Config::resolve(Options { resume: options.resume.clone().or(self.from_pr.clone()), ..options.clone() }, env)
    }

    fn name(&self) -> Option<&str> {
        self.worktree.as_deref().filter(|name| !name.is_empty())
    }

    fn may_change_place(&self, options: &Options) -> bool {
        let has_worktrees = || {
            let cwd = options.workdir.as_deref().unwrap_or(Path::new(".")).canonicalize().unwrap_or_default();
            cwd.ancestors().any(|folder| folder.join(worktree::FOLDER).is_dir())
        };
        self.from_pr.is_some() || self.worktree.is_some() || options.resume.is_some() && has_worktrees()
    }
}

/// Runs `session` with options that name the place, and tidies up afterwards.
pub(super) fn run_there(
    flags: &PlaceFlags,
    mut options: Options,
    env: &Environment,
    is_silent: bool,
    session: impl FnOnce(Options) -> Result<u8, Failure>,
) -> Result<u8, Failure> {
    if !flags.may_change_place(&options) {
        return session(options);
    }
    let Some(worktree) = block_on(Box::pin(go(flags, &mut options, env)))? else { return session(options) };
    let (name, whereabouts) = (worktree.name.clone(), worktree.whereabouts());
    let tell = |message: String| (!is_silent).then(|| say(&message));
    tell(format!("working in {whereabouts}"));
    let outcome = session(options);
    // One that the user named is meant to last, unless the run never began.
    if flags.name().is_none() || outcome.is_err() {
        match block_on(Box::pin(worktree.remove_if_untouched())) {
            Ok(true) => tell(format!("nothing was changed, so the worktree {name} is removed")),
            Ok(false) => tell(format!("the worktree is kept; to go on there, pass --worktree {name}")),
            Err(failure) => tell(format!("cannot tidy up the worktree {name}: {failure}")),
        };
    }
    outcome
}

async fn go(flags: &PlaceFlags, options: &mut Options, env: &Environment) -> Result<Option<Worktree>, Failure> {
    if flags.worktree.as_deref() == Some("") && options.resume.as_deref() == Some("") {
        return Err(Failure::invalid_option(
            "to choose among a worktree's sessions, name it: --worktree NAME --resume",
        ));
    }
    let mut config = flags.config_here(options, env)?;
    // A connection to a database ends with its runtime, so the session's own `Shared` is not used.
    let store = Shared::new(env.clone()).store(&mut config)?;
    let repository = Repository::around(&config, env).await;
    if flags.worktree.is_some() {
        repository
            .as_ref()
            .map_err(|why| Failure::invalid_option(format!("--worktree needs a git repository: {why}")))?;
    }
    let repository = repository.ok();
    let earlier = earlier_session(flags, options, &*store, &config.cwd, repository.as_ref()).await?;
    let own_folder = earlier.as_ref().and_then(|session| session.info.cwd.as_deref()).map(PathBuf::from);
    if let Some(session) = earlier.filter(|_| options.resume.is_none()) {
        (options.resume, options.r#continue) = (Some(session.info.session_id.to_string()), None);
    }
    let Some(repository) = repository else { return Ok(None) };
    let own_folder = own_folder.filter(|folder| flags.worktree.is_some() || *folder != config.cwd);
    let own = own_folder.as_deref().and_then(|folder| worktree::split(&repository, folder));
    let here = config.cwd.strip_prefix(&repository.checkout).unwrap_or(Path::new(""));
    let (name, inner) = match (flags.name(), own) {
        (Some(name), _) => (name.to_owned(), here),
        (None, Some((name, inner))) => (name.to_owned(), inner),
        (None, None) if flags.worktree.is_some() => (worktree::new_name(), here),
        (None, None) => {
            if let Some(folder) = own_folder.filter(|folder| flags.from_pr.is_some() && folder.is_dir())
                && repository.holds(&folder).await
            {
                options.workdir = Some(folder);
            }
            return Ok(None);
        }
    };
    let worktree = Worktree::open(repository, name, inner).await?;
    options.workdir = Some(worktree.workspace.clone());
    Ok(Some(worktree))
}

/// The stored session that decides the place, if one does.
async fn earlier_session(
    flags: &PlaceFlags,
    options: &Options,
    store: &dyn Store,
    cwd: &Path,
    repository: Option<&Repository>,
) -> Result<Option<Stored>, Failure> {
    match (&flags.from_pr, &options.resume, repository) {
        (Some(wanted), _, _) => earlier::of_pull_request(store, wanted, cwd, repository).await.map(Some),
        // If there is no such session, opening it says so in the front end's own way.
        (None, Some(wanted), _) => Ok(lookup::named(store, cwd, wanted).await.ok()),
        (None, None, Some(repository)) if options.r#continue == Some(true) && flags.name().is_none() => {
            earlier::latest_in_a_worktree(store, repository).await.map(Some)
        }
        _ => Ok(None),
    }
}
