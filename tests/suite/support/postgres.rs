//! Real PostgreSQL servers, which end with the tests, and a link to one that can fail as a network does.

use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::eventually;

pub const PASSWORD: &str = "pg-secret-0123456789";
/// With this parameter, a silent writer loses its sessions after a second.
pub const SHORT_LEASE: &str = "helmline_lease=1";
/// The name in the server's certificate. Add `hostaddr=127.0.0.1`, so that nothing looks it up.
pub const CERTIFIED_HOST: &str = "db.test";

/// The server refuses to run as root.
const NOBODY: u32 = 65_534;

/// `ca.crt` signed the server's certificate and the client's. `own.crt` signed only itself.
const SETUP: &str = r#"
set -e
initdb -D data -U admin -A trust -E UTF8 --no-locale --no-sync
certify() {
  name=$1 subject=$2; shift 2
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$subject" \
    -keyout "$name.key" -out "$name.crt" -addext subjectAltName=DNS:db.test "$@"
}
certify ca authority
certify own db.test
certify server db.test -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE
certify client certified -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE
cat >data/pg_hba.conf <<END
local all all trust
hostssl all encrypted 127.0.0.1/32 scram-sha-256
hostssl all certified 127.0.0.1/32 cert
host all app 127.0.0.1/32 md5
END
"#;

/// Runs a server for each line that it reads. Its input ends when the tests do, however they end.
const WATCHDOG: &str = r#"
while read -r _; do wait; postgres -D data -k "$PWD" "$@" >>log 2>&1 </dev/null & done
kill -QUIT $!; wait; rm -rf "$PWD"
"#;

pub struct Server {
    /// Holds the socket, the certificates and the log.
    pub folder: PathBuf,
    pub port: u16,
    watchdog: Mutex<Child>,
}

/// An empty database of one test.
pub struct Database {
    pub server: Arc<Server>,
    name: String,
}

fn program(name: &str, folder: &Path) -> Command {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("these tests need Debian's postgresql package");
    let programs =
        versions.map(|version| version.unwrap().path().join("bin")).filter(|bin| bin.join("initdb").exists());
    let mut command = Command::new(name);
    command.current_dir(folder).env_clear().env("PATH", format!("{}:/usr/bin:/bin", programs.max().unwrap().display()));
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

impl Server {
    /// A server of one test, which may crash it. `settings` are like `ssl=off`.
    pub fn start(settings: &[&str]) -> Arc<Self> {
        let folder = tempfile::tempdir().unwrap().keep();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        output(program("sh", &folder).args(["-c", SETUP]));
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let usual = "listen_addresses=127.0.0.1 fsync=off shared_buffers=16MB password_encryption=md5 ssl=on \
                     ssl_cert_file=../server.crt ssl_key_file=../server.key ssl_ca_file=../ca.crt";
        let mut watchdog = program("sh", &folder);
        watchdog.args(["-c", WATCHDOG, "watchdog", "-p", &port.to_string()]);
        watchdog.args(usual.split(' ').chain(settings.iter().copied()).flat_map(|setting| ["-c", setting]));
        // In a group of its own, it lives to clean up after Ctrl-C.
        watchdog.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let server = Self { folder, port, watchdog: Mutex::new(watchdog.spawn().unwrap()) };
        server.bring_up();
        let roles = format!(
            "CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE certified LOGIN IN ROLE app;
             SET password_encryption = 'scram-sha-256'; CREATE ROLE encrypted LOGIN PASSWORD '{PASSWORD}' IN ROLE app;
             ALTER ROLE certified SET role = app; ALTER ROLE encrypted SET role = app"
        );
        server.sql("postgres", &roles);
        Arc::new(server)
    }

    pub fn bring_up(&self) {
        writeln!(self.watchdog.lock().stdin.as_mut().unwrap()).unwrap();
        eventually("PostgreSQL to start", || self.pid_file().contains("\nready"));
    }

    /// Stops it with no checkpoint, so that it recovers from its log.
    pub fn crash(&self) {
        let pid = self.pid_file().lines().next().unwrap().parse().unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), Signal::QUIT).unwrap();
        eventually("PostgreSQL to stop", || self.pid_file().is_empty());
    }

    pub fn database(self: &Arc<Self>) -> Database {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        self.sql("postgres", &format!("CREATE DATABASE {name} OWNER app"));
        Database { server: self.clone(), name }
    }

    fn pid_file(&self) -> String {
        fs::read_to_string(self.folder.join("data/postmaster.pid")).unwrap_or_default()
    }

    #[track_caller]
    fn sql(&self, database: &str, statements: &str) -> String {
        let mut psql = program("psql", &self.folder);
        psql.arg("-h").arg(&self.folder).args(["-p", &self.port.to_string(), "-U", "admin", "-d", database]);
        output(psql.args(["-XqAt", "-c", statements]))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.watchdog.get_mut().wait().unwrap();
    }
}

impl Database {
    /// On the server that tests share.
    pub fn new() -> Self {
        static SHARED: LazyLock<Arc<Server>> = LazyLock::new(|| Server::start(&[]));
        SHARED.database()
    }

    /// `parameters` are like `a=1&b=2`.
    pub fn url(&self, parameters: &str) -> String {
        self.url_as("app", &format!("127.0.0.1:{}", self.server.port), parameters)
    }

    pub fn url_as(&self, user: &str, host: &str, parameters: &str) -> String {
        format!("postgres://{user}:{PASSWORD}@{host}/{}?{parameters}", self.name)
    }

    /// The values, as `psql` prints them.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        self.server.sql(&self.name, statements)
    }

    pub fn journal(&self, session: &str) -> String {
        let lines = "convert_from(string_agg(lines, '' ORDER BY position), 'UTF8')";
        self.sql(&format!("SELECT {lines} FROM helmline_rows WHERE session = '{session}' AND agent = ''"))
    }

    pub fn wait_until_lease_ends(&self, session: &str) {
        let has_ended = format!("SELECT lease_end < now() FROM helmline_sessions WHERE id = '{session}'");
        eventually("the lease to end", || self.sql(&has_ended) == "t");
    }
}

/// What happens to the next statement that holds a given text.
#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// It is committed, and the connection breaks before the answer.
    AnswerLost,
    /// It is kept back until `Link::deliver`.
    Delayed,
}

/// A relay to a database, for statements that fit one read.
pub struct Link {
    pub url: String,
    state: Arc<Mutex<LinkState>>,
}

#[derive(Default)]
struct LinkState {
    planned: Option<(&'static str, Mishap)>,
    delayed: Option<(Vec<u8>, TcpStream)>,
    connections: usize,
}

impl Link {
    pub fn to(database: &Database, parameters: &str) -> Self {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), database.server.port);
        let host = listener.local_addr().unwrap().to_string();
        let state = Arc::<Mutex<LinkState>>::default();
        let shared = state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming() {
                shared.lock().connections += 1;
                let (server, state) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), shared.clone());
                std::thread::spawn(move || relay(client.unwrap(), server, &state));
            }
        });
        Self { url: database.url_as("app", &host, &format!("sslmode=disable&{parameters}")), state }
    }

    pub fn plan(&self, text: &'static str, mishap: Mishap) {
        self.state.lock().planned = Some((text, mishap));
    }

    pub fn connections(&self) -> usize {
        self.state.lock().connections
    }

    /// Returns when the server has run the delayed statement.
    pub fn deliver(&self) {
        let (statement, mut server) = self.state.lock().delayed.take().unwrap();
        exchange(&statement, &mut server);
    }
}

/// Passes on each request with its whole answer, which ends when the server says that it is ready or wants a password.
fn relay(mut client: TcpStream, mut server: TcpStream, state: &Mutex<LinkState>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let request = &buffer[..length];
        let is_meant = |(text, _): &mut (&str, _)| memchr::memmem::find(request, text.as_bytes()).is_some();
        let mishap = state.lock().planned.take_if(is_meant);
        match mishap {
            None => drop(client.write_all(&exchange(request, &mut server))),
            Some((_, Mishap::AnswerLost)) => return drop(exchange(request, &mut server)),
            Some((_, Mishap::Delayed)) => {
                state.lock().delayed = Some((request.into(), server));
                return drop(client.read_to_end(&mut buffer));
            }
        }
    }
}

fn exchange(request: &[u8], server: &mut TcpStream) -> Vec<u8> {
    server.write_all(request).unwrap();
    let (mut answer, mut head) = (Vec::new(), [0; 5]);
    while server.read_exact(&mut head).is_ok() {
        let [kind, length @ ..] = head;
        let mut body = vec![0; u32::from_be_bytes(length) as usize - 4];
        server.read_exact(&mut body).unwrap();
        answer.extend(head.iter().chain(&body));
        if kind == b'Z' || kind == b'R' && body != [0; 4] {
            break;
        }
    }
    answer
}
