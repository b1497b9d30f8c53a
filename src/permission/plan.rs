//! A call as the steps that it would take, each with the files that it would touch. A file tool is one step; a shell
//! command has one for each program and each redirection.

use std::{io, path::Path};

use super::{
    Policy,
    expand::{Expander, Reach},
    git,
    path::Target,
    shell::{self, Command, Effect, FileUse, FileUseKind, MayHide, Word},
};

#[derive(Default)]
pub(super) struct Plan {
    pub steps: Vec<Step>,
    /// Why the steps may not be all that happens.
    pub doubts: Vec<String>,
    pub may_hide: MayHide,
    pub expands_environment: bool,
}

pub(super) struct Step {
    /// `None` for a file tool or a redirection.
    pub command: Option<Command>,
    pub effect: Effect,
    pub files: Vec<Touch>,
    pub reach: Reach,
    /// Why a program that is harmless elsewhere is not taken for harmless here.
    pub caution: Option<String>,
}

pub(super) struct Touch {
    pub target: Target,
    pub kind: FileUseKind,
}

impl Touch {
    pub fn writes(&self) -> bool {
        matches!(self.kind, FileUseKind::Write | FileUseKind::WriteTree)
    }

    pub fn is_tree(&self) -> bool {
        matches!(self.kind, FileUseKind::ReadTree | FileUseKind::WriteTree)
    }
}

impl Step {
    fn on_files(files: Vec<Touch>) -> Self {
        let effect = if files.iter().any(Touch::writes) { Effect::EditsFiles } else { Effect::ReadOnly };
        Self { command: None, effect, files, reach: Reach::All, caution: None }
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self.effect, Effect::ReadOnly | Effect::Transparent) && self.caution.is_none()
    }
}

impl Plan {
    pub fn for_file(target: &Target, kind: FileUseKind) -> Self {
        Self { steps: vec![Step::on_files(vec![Touch { target: target.clone(), kind }])], ..Self::default() }
    }

    pub fn for_script(script: &str, cwd: &Path, search_path: &str, policy: &Policy) -> Self {
        let analysis = shell::analyze(script);
        let mut plan = Self {
            steps: Vec::new(),
            doubts: Vec::new(),
            may_hide: analysis.may_hide,
            expands_environment: analysis.expands_environment,
        };
        let changes_folder = analysis.commands.iter().any(|command| matches!(command.program(), "cd" | "pushd"));
        match Target::new(cwd) {
            Ok(cwd) => {
                let mut planner = Planner {
                    policy,
                    cwd,
                    search_path,
                    changes_folder,
                    expander: Expander::default(),
                    doubts: &mut plan.doubts,
                };
                plan.steps.extend(analysis.commands.into_iter().map(|command| planner.step(command)));
                plan.steps.extend(analysis.redirections.chunks(1).map(|file| Step::on_files(planner.touches(file))));
                if planner.expander.found_flag {
                    plan.doubts.push("a pattern matches a file whose name looks like a flag".into());
                }
            }
            Err(error) => plan.doubts.push(format!("its working folder cannot be checked: {error}")),
        }
        if !plan.doubts.is_empty() {
            plan.may_hide = MayHide::ANYTHING;
        }
        plan.doubts.extend(analysis.doubts);
        plan.mind_moved_links();
        plan
    }

    pub fn is_read_only(&self) -> bool {
        self.doubts.is_empty() && !self.expands_environment && self.steps.iter().all(Step::is_read_only)
    }

    /// A moved or copied folder takes its links along, so the other steps' paths may then lead elsewhere.
    fn mind_moved_links(&mut self) {
        if self.steps.iter().filter(|step| !step.files.is_empty()).count() < 2 {
            return;
        }
        let moves_folder =
            |touch: &Touch| touch.is_tree() && (touch.target.real.is_dir() || touch.target.named.is_symlink());
        for step in self.steps.iter_mut().filter(|step| step.effect == Effect::EditsFiles) {
            if step.files.iter().any(|touch| !touch.writes() && moves_folder(touch)) {
                step.caution = Some("it moves a folder or link that other commands may then go through".into());
            }
        }
    }
}

struct Planner<'a> {
    policy: &'a Policy,
    cwd: Target,
    search_path: &'a str,
    changes_folder: bool,
    expander: Expander,
    doubts: &'a mut Vec<String>,
}

impl Planner<'_> {
    fn step(&mut self, command: Command) -> Step {
        let mut files = self.touches(&command.files);
        files.extend(self.touches(&command.words.iter().filter_map(from_known_variable).collect::<Vec<_>>()));
        let caution = match command.effect {
            Effect::Other => None,
            _ => self.check(&command, &mut files).err(),
        };
        Step { effect: command.effect, reach: reach(&command), command: Some(command), files, caution }
    }

    fn touches(&mut self, files: &[FileUse]) -> Vec<Touch> {
        let mut touches = Vec::new();
        for file in files {
            match self.targets(file) {
                Ok(targets) => touches.extend(targets.into_iter().map(|target| Touch { target, kind: file.kind })),
                // Any word may be a mention, and most are no path at all.
                Err(_) if file.kind == FileUseKind::Mention && matches!(file.path, Word::Literal(_)) => {}
                Err(error) => self.doubts.push(format!("{} cannot be checked: {error}", file.path.text())),
            }
        }
        touches
    }

    fn targets(&mut self, file: &FileUse) -> io::Result<Vec<Target>> {
        let home = file.from_home.then(|| Target::new(&self.policy.user_home)).transpose()?;
        self.expander.targets(home.as_ref().unwrap_or(&self.cwd), &file.path)
    }

    /// What the text of a command cannot show: the state of the disk.
    fn check(&mut self, command: &Command, files: &mut Vec<Touch>) -> Result<(), String> {
        let program = command.program();
        for folder in self.search_path.split(':').map(Path::new) {
            let is_planted = || self.policy.is_inside(folder) && folder.join(program).exists();
            let may_be_here = || self.changes_folder || self.cwd.real.join(folder).join(program).exists();
            if if folder.is_relative() { may_be_here() } else { is_planted() } {
                return Err(format!("PATH lets the workspace supply {program}"));
            }
        }
        let trees = || files.iter().filter(|touch| touch.is_tree() && touch.target.real.is_dir());
        match program {
            "git" if !files.is_empty() => self.check_git(files),
            "diff" if trees().next().is_some() => Err("diff follows the links in a folder".into()),
            "cp" => trees().filter(|touch| touch.writes()).try_for_each(|touch| {
                match self.expander.below(&touch.target.real, Reach::All) {
                    Ok(paths) if !paths.iter().any(|path| path.is_symlink()) => Ok(()),
                    _ => Err("cp may write through a link in its destination".into()),
                }
            }),
            _ => Ok(()),
        }
    }

    /// Wherever it starts, git shows contents from its whole repository.
    fn check_git(&self, files: &mut Vec<Touch>) -> Result<(), String> {
        let mut roots = Vec::new();
        for touch in files.iter().filter(|touch| touch.target.real.is_dir()) {
            let root = git::repository(&touch.target.real, self.policy.trusted)?;
            roots.extend(root.filter(|root| touch.is_tree() && *root != touch.target.real).map(Path::to_owned));
        }
        let whole = |root: std::path::PathBuf| Touch {
            target: Target { named: root.clone(), real: root },
            kind: FileUseKind::ReadTree,
        };
        files.extend(roots.into_iter().map(whole));
        Ok(())
    }
}

fn reach(command: &Command) -> Reach {
    let widens = |word: &Word| match word.text() {
        long if long.starts_with("--") => ["hidden", "ignore", "glob", "type", "unrestricted"]
            .iter()
            .any(|part| long.contains(part) && long != "--ignore-case"),
        short => short.starts_with('-') && short.contains(['u', '.', 'g', 't']),
    };
    match command.program() {
        "git" => Reach::Tracked,
        "rg" if command.effect == Effect::ReadOnly && !command.words.iter().any(widens) => Reach::Visible,
        _ => Reach::All,
    }
}

/// `$HOME/x` or `$PWD/x`, as models often write a path.
fn from_known_variable(word: &Word) -> Option<FileUse> {
    let Word::Dynamic(source) = word else { return None };
    let plain = source.replace(['"', '{', '}'], "");
    let (variable, rest) =
        plain.split_once('/').filter(|(variable, _)| matches!(*variable, "$HOME" | "$PWD" | "$(pwd)"))?;
    Some(FileUse { path: Word::Glob(rest.into()), from_home: variable == "$HOME", kind: FileUseKind::Mention })
}
