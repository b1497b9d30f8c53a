//! The binary on a real pseudo-terminal, and what a user would see there.

use std::{
    fs::File,
    io::{Read, Write},
    os::fd::OwnedFd,
    process::{Child, Command},
    time::Instant,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{Mode, OFlags},
    process::{Pid, Signal, kill_process},
    pty::{OpenptFlags, openpt, ptsname, unlockpt},
    termios::{Winsize, tcgetattr, tcsetwinsize},
};

use super::{Case, PATIENCE, eventually};

pub const CTRL_C: &str = "\x03";
pub const CTRL_D: &str = "\x04";

pub struct Terminal {
    /// `None` after a hang-up.
    master: Option<File>,
    slave: OwnedFd,
    first_mode: String,
    child: Child,
    bytes: Vec<u8>,
    /// The row at which the last line was entered.
    start: usize,
}

impl Case {
    /// It starts helmline as the leader of a session whose terminal is its stdin.
    pub fn terminal_command(&self, flags: &[&str]) -> Command {
        let mut command = self.program("setsid");
        command.args(["--ctty", env!("CARGO_BIN_EXE_helmline")]).args(flags).env("TERM", "xterm-256color");
        command
    }

    pub fn terminal(&self, flags: &[&str]) -> Terminal {
        Terminal::start(&mut self.terminal_command(flags), 80)
    }
}

impl Terminal {
    pub fn start(command: &mut Command, columns: u16) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        unlockpt(&master).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        tcsetwinsize(&slave, Winsize { ws_col: columns, ws_row: 24, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let (first_mode, end) = (mode(&slave), || slave.try_clone().unwrap());
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        Self { master: Some(master.into()), slave, first_mode, child, bytes: Vec::new(), start: 0 }
    }

    pub fn press(&mut self, keys: &str) {
        self.master.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Types at the next prompt, and presses Enter.
    #[track_caller]
    pub fn submit(&mut self, keys: &str) {
        self.prompt();
        self.start = self.rows().len();
        self.press(&format!("{keys}\r"));
    }

    /// The same, and returns what is shown up to the prompt after it.
    #[track_caller]
    pub fn enter(&mut self, keys: &str) -> String {
        self.submit(keys);
        self.prompt()
    }

    /// Waits for an empty prompt, and returns what was shown since the last line was entered.
    #[track_caller]
    pub fn prompt(&mut self) -> String {
        self.asked(">")
    }

    /// Waits until the cursor stands after `question`, in a new row.
    #[track_caller]
    pub fn asked(&mut self, question: &str) -> String {
        self.wait(question, |shown| shown.rsplit('\n').next().is_some_and(|row| row.ends_with(question)))
    }

    /// Returns what was shown with the question.
    #[track_caller]
    pub fn answer(&mut self, question: &str, keys: &str) -> String {
        let shown = self.asked(question);
        self.start = self.rows().len();
        self.press(&format!("{keys}\r"));
        shown
    }

    #[track_caller]
    pub fn sees(&mut self, words: &str) -> String {
        self.wait(words, |shown| shown.contains(words))
    }

    /// All that was written, with its escape sequences.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    pub fn screen(&self) -> String {
        self.rows().join("\n")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Closes the terminal, and waits for the end.
    pub fn hang_up(&mut self) {
        self.master = None;
        eventually("the end after a hang-up", || self.child.try_wait().unwrap().is_some());
    }

    #[track_caller]
    pub fn leave(&mut self) {
        self.prompt();
        self.press(CTRL_D);
        assert_eq!(self.exit_code(), 0);
    }

    /// Also checks that the terminal is as it was.
    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        eventually("the end", || !self.read() && self.child.try_wait().unwrap().is_some());
        while self.read() {}
        assert_eq!(mode(&self.slave), self.first_mode);
        let raw = self.raw();
        assert!(raw.rfind("\x1b[?2004h") <= raw.rfind("\x1b[?2004l"), "pastes are still marked");
        assert!(raw.rfind("\x1b[?7l") <= raw.rfind("\x1b[?7h"), "wrapping is still off");
        self.child.wait().unwrap().code().unwrap()
    }

    #[track_caller]
    fn wait(&mut self, what: &str, is_there: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let shown = self.rows().get(self.start..).unwrap_or_default().join("\n");
            if is_there(&shown) {
                return shown;
            }
            assert!(started.elapsed() < PATIENCE, "gave up waiting for {what:?} in:\n{}", self.screen());
            self.read();
        }
    }

    /// False if nothing came for a moment.
    fn read(&mut self) -> bool {
        let (mut master, mut buffer) = (self.master.as_ref().unwrap(), [0; 1 << 16]);
        let moment = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
        let is_ready = poll(&mut [PollFd::new(master, PollFlags::IN)], Some(&moment)) == Ok(1);
        let count = if is_ready { master.read(&mut buffer).unwrap_or(0) } else { 0 };
        self.bytes.extend(&buffer[..count]);
        count > 0
    }

    /// Follows the cursor as a terminal of endless width and height would.
    fn rows(&self) -> Vec<String> {
        let (raw, mut rows, mut row, mut column) = (self.raw(), vec![Vec::new()], 0_usize, 0_usize);
        let mut chars = raw.chars();
        while let Some(c) = chars.next() {
            match c {
                '\r' => column = 0,
                '\n' => row += 1,
                '\x07' => {}
                '\x1b' => {
                    let Some(end) = chars.as_str().find(|c: char| c.is_ascii_alphabetic()) else { break };
                    let count = chars.as_str().get(1..end).and_then(|count| count.parse().ok()).unwrap_or(1);
                    match chars.find(char::is_ascii_alphabetic) {
                        Some('A') => row -= count,
                        Some('B') => row += count,
                        Some('C') => column += count,
                        Some('D') => column -= count,
                        Some('K') => rows[row].truncate(column),
                        Some('J') => {
                            rows.truncate(row + 1);
                            rows[row].truncate(column);
                        }
                        _ => {}
                    }
                }
                _ => {
                    let length = rows[row].len().max(column + 1);
                    rows[row].resize(length, ' ');
                    rows[row][column] = c;
                    column += 1;
                }
            }
            rows.resize(rows.len().max(row + 1), Vec::new());
        }
        rows.iter().map(|row| String::from_iter(row).trim_end().into()).collect()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn mode(terminal: &OwnedFd) -> String {
    format!("{:?}", tcgetattr(terminal).unwrap())
}
