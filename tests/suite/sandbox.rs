//! `--sandbox`. These need Linux 6.2 with Landlock, as the feature does.

use std::os::unix::{fs::symlink, net::UnixListener};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::*;

const CONFINED: [&str; 2] = ["--sandbox", "--dangerously-skip-permissions"];

#[test]
fn a_command_reaches_only_the_workspace_and_its_own_temporary_folder() {
    let case = Case::new();
    let secret = case.write("../home/.ssh/key", "hunter2");
    case.write("../home/.cargo/credentials.toml", "hunter2");
    case.write("../added/a", "shared");
    case.write("inner/a", "");
    symlink(&secret, case.work.join("link")).unwrap();
    let mut agent = case.start(&[&CONFINED[..], &["--add-dir", "../added", "inner"]].concat());
    let refused = [
        "cat ~/.ssh/key",
        "cat link",
        "rm -r inner; ln -s ../home inner; false",
        "cat inner/.ssh/key",
        "cat ~/.cargo/credentials.toml",
        "ls ~",
        "echo x > ../new",
        "echo x > link",
        "truncate -s 0 link",
        "rm ~/.ssh/key",
        "ln ~/.ssh/key hard",
        "mv ~/.ssh/key .",
        "cat ~/.helmline/projects/*/*",
        &format!("cat /proc/{}/environ", agent.pid()),
    ];
    for command in refused {
        assert!(case.tools(&mut agent, [bash(command)])[0].is_error, "{command}");
    }
    let allowed = "mkdir d && echo a > d/a && mv d/a b && cat b ../added/a > $TMPDIR/c && cp $TMPDIR/c ../added && cat $(mktemp) $TMPDIR/c >/dev/stdout";
    let [worked, tool_read, tool_write] = case.tools(&mut agent, [bash(allowed), read("link"), write("../new", "x")]);
    assert_eq!(worked.ok(), "a\nshared");
    [tool_read, tool_write].iter().for_each(|told| told.failed_with("outside the workspace"));
    assert_eq!((std::fs::read_to_string(secret).unwrap().as_str(), case.exists("../new")), ("hunter2", false));
    assert_lacks(&case.model.last().raw, "hunter2");
    agent.finish();
}

#[test]
fn a_command_reaches_no_network_and_no_socket_outside() {
    let case = Case::new();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let _local = UnixListener::bind(case.root.join("outside.sock")).unwrap();
    let port = server.local_addr().unwrap().port();
    let commands = [
        format!("echo > /dev/tcp/127.0.0.1/{port}"),
        format!("echo > /dev/udp/127.0.0.1/{port}"),
        "perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un(q(../outside.sock))) or die $!'".into(),
    ];
    for (flags, refused) in [(&CONFINED[1..], false), (&CONFINED[..], true)] {
        let mut agent = case.start(flags);
        assert_eq!(
            case.tools(&mut agent, commands.each_ref().map(|command| bash(command))).map(|told| told.is_error),
            [refused; 3]
        );
        agent.finish();
    }
}

/// Commands use the machine's real toolchains, which a scratch home would hide.
fn agent_with_toolchains(case: &Case) -> Agent {
    let real_home = std::env::home_dir().unwrap();
    let mut command = case.command(&PROCESS_MODE);
    for (variable, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        command.env(variable, std::env::var_os(variable).unwrap_or(real_home.join(folder).into()));
    }
    Agent::spawn(command.args(CONFINED).env("VIRTUAL_ENV", concat!(env!("CARGO_MANIFEST_DIR"), "/target/python-tools")))
}

#[test]
fn cargo_test_pytest_and_git_work_inside() {
    let case = Case::new();
    case.write("Cargo.toml", "[package]\nname = \"inside\"\nedition = \"2021\"\n");
    case.write(
        "src/lib.rs",
        "#[test]\nfn writes() { std::fs::write(std::env::temp_dir().join(\"a\"), \"\").unwrap(); }\n",
    );
    case.write("test_inside.py", "def test_writes(tmp_path):\n    (tmp_path / 'a').write_text('')\n");
    let commit = "git init -q && git add src && git -c user.name=a -c user.email=a@example.com commit -m first";
    let mut agent = agent_with_toolchains(&case);
    // `scripts/test` installs pytest there.
    let [rust, python, git] =
        case.tools(&mut agent, ["cargo test --lib", "$VIRTUAL_ENV/bin/python -m pytest", commit].map(bash));
    assert_has(rust.ok(), "1 passed");
    assert_has(python.ok(), "1 passed");
    assert_has(git.ok(), "1 file changed");
    agent.finish();
}

#[test]
fn where_it_cannot_be_enforced_nothing_starts() {
    let case = Case::new();
    // A child of this thread sees a kernel without Landlock.
    let without_landlock = || {
        let absent = SeccompAction::Errno(libc::ENOSYS as u32);
        let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
        let filter =
            SeccompFilter::new(calls, SeccompAction::Allow, absent, std::env::consts::ARCH.try_into().unwrap());
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        case.run(&["-p", "go", "--sandbox"])
    };
    let run = std::thread::scope(|scope| scope.spawn(without_landlock).join().unwrap());
    assert_eq!((run.code, case.model.count()), (2, 0));
    assert_has(&run.stderr, "--sandbox cannot be enforced");
}

#[test]
fn in_a_worktree_git_reads_its_own_repository_and_no_other() {
    let (case, other) = (crate::worktrees::repository(), crate::worktrees::repository());
    crate::worktrees::work(&other, &["-w", "theirs"], "true");
    let mut agent = case.start(&[&CONFINED[..], &["-w", "fix"]].concat());
    let theirs = other.work.join(".git").display().to_string();
    let commands = [
        "git log".into(),
        "git branch new".into(),
        format!("echo 'gitdir: {theirs}/worktrees/theirs' > .git"),
        format!("cat {theirs}/HEAD"),
    ];
    let told = case.tools(&mut agent, commands.map(|command: String| bash(&command)));
    assert_eq!(told.map(|told| told.is_error), [false, true, false, true]);
}
