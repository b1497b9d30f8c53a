//! `--tmux`, with a real tmux whose server is the test's own.

use std::process::{Child, Command};

use crate::{command_line::on_terminal, support::*, worktrees::repository};

struct Server<'a>(&'a Case, Option<Child>);

impl Server<'_> {
    fn tmux(&self, words: &[&str]) -> Command {
        let mut command = self.0.program("tmux");
        command.env("TMUX_TMPDIR", &self.0.root).env_remove("ANTHROPIC_API_KEY").args(words);
        command
    }

    fn says(&self, words: &[&str]) -> String {
        run(&mut self.tmux(words), b"").stdout
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.says(&["kill-server"]);
        if let Some(mut client) = self.1.take() {
            let _ = client.kill();
            client.wait().unwrap();
        }
    }
}

#[test]
fn the_pane_gets_the_prompt_the_folder_and_a_key_that_the_server_never_had() {
    let case = repository();
    let mut server = Server(&case, None);
    server.says(&["new-session", "-d", "-s", "older", "cat"]);
    case.model.script([Step::silent()]);
    let prompt = "count to $(three) #{pid};";
    let mut command = case.command(&["--tmux", "--trust", "-w", "fix", prompt]);
    let _terminal = on_terminal(command.env("TMUX_TMPDIR", &case.root).env("TMPDIR", &case.home));
    server.1 = Some(command.spawn().unwrap());
    case.model.wait_for_request(1);
    let request = case.model.last();
    assert_eq!(request.headers["x-api-key"], KEY);
    [prompt, ".claude/worktrees/fix"].iter().for_each(|words| assert_has(&request.raw, words));
    eventually("the client", || server.says(&["list-clients"]).contains("helmline-"));
    assert_lacks(&server.says(&["list-panes", "-a", "-F", "#{pane_start_command}"]), "count");
    assert!(case.home.read_dir().unwrap().all(|entry| !entry.unwrap().path().to_str().unwrap().contains("-tmux-")));
}

#[test]
fn without_a_terminal_or_tmux_it_is_a_usage_error() {
    let case = Case::new();
    let piped = case.run(&["--tmux", "go"]);
    assert_eq!(piped.code, 2);
    assert_has(&piped.stderr, "for a terminal");
    let mut command = case.command(&["--tmux", "go"]);
    let _terminal = on_terminal(command.env("PATH", &case.home));
    let missing = command.output().unwrap();
    assert_eq!(missing.status.code(), Some(2));
    assert_has(str::from_utf8(&missing.stderr).unwrap(), "cannot start tmux");
}
