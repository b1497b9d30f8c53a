//! `helmline server`.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use super::*;
use crate::support::http::Server;

pub fn server(case: &Case, flags: &[&str]) -> Server {
    Server::spawn(capped(case, &["server", "--port=0"]).args(flags))
}

pub fn connect(server: &Server) -> TcpStream {
    TcpStream::connect(server.url.trim_start_matches("http://")).unwrap()
}

/// Sends the last bytes of a request, and returns the first bytes of the response.
pub fn finish(mut socket: TcpStream, rest: &str, patience: Duration) -> String {
    let mut start = [0; 12];
    socket.set_read_timeout(Some(patience)).unwrap();
    let read = socket.write_all(rest.as_bytes()).and_then(|()| socket.read_exact(&mut start));
    read.map_or("no response".into(), |()| String::from_utf8_lossy(&start).into())
}

#[test]
fn requests() {
    try_both_sides(&[("a request's body", 8 * MIB, ["done", "line_too_long"], |case, size| {
        let body = r#"{"name": "a", "message": "go"}"#;
        server(case, &[]).post("/call", body.to_owned() + &" ".repeat(size - body.len())).body.to_string()
    })]);
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn answers_and_connections() {
    try_both_sides(&[
        ("an answer's content, in blocks of 1 MiB", 8, ["false", "true"], |case, count| {
            let block = || text(&filler(MIB - KIB));
            case.model.script((1..count).map(|_| Step { text: block().text, ..read("a") }).chain([block()]));
            server(case, &["--context-window=99000000"]).call("a", "go").body["response"]["truncated"].as_bool().unwrap_or_default().to_string()
        }),
        ("connections", 10_000, ["HTTP", "no response"], |case, count| {
            helmline::process::host::raise_descriptor_limit();
            let server = server(case, &[]);
            // The first connection is that of the test's own client.
            let _idle: Vec<_> = (2..count).map(|_| connect(&server)).collect();
            finish(connect(&server), "GET /health HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n", Duration::from_secs(5))
        }),
    ]);
}
