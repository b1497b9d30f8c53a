//! WebFetch, against a site on loopback.

use axum::{
    Router,
    extract::RawQuery,
    http::StatusCode,
    response::{Html, Redirect},
    routing::get,
};

use crate::support::*;

const ALLOW: [&str; 2] = ["--allowed-tools", "WebFetch(domain:127.0.0.1)"];

/// Its port.
fn site() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let router = Router::new()
        .route("/page", get(Html("<h1>Title</h1><script>hidden()</script><p>See <a href='/x'>this</a></p>")))
        .route("/latin", get(([("content-type", "text/plain; charset=ISO-8859-1")], b"caf\xe9")))
        .route("/to", get(|RawQuery(to): RawQuery| async move { Redirect::temporary(&to.unwrap()) }))
        .route("/loop", get(Redirect::temporary("/loop")))
        .route("/long", get(|| async { "line\n".repeat(100_000) }))
        .route("/huge", get(|| async { "x".repeat(11 << 20) }))
        .route("/deep", get(|| async { Html("<b><div>".repeat(1000) + "bottom") }))
        .fallback((StatusCode::NOT_FOUND, "nothing here"));
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await })
    });
    port
}

fn fetch(url: &str) -> Step {
    call("WebFetch", json!({"url": url, "prompt": "What does it say?"}))
}

#[test]
fn a_page_arrives_as_bounded_text_and_a_redirect_elsewhere_is_not_followed() {
    let (case, port) = (Case::new(), site());
    let elsewhere = format!("to?http://localhost:{port}/page");
    let paths = ["to?/page", "latin", "long", "huge", "loop", "missing", &elsewhere, "deep"];
    let [page, latin, long, huge, looping, missing, moved, deep] =
        case.tools(&mut case.start(&ALLOW), paths.map(|path| fetch(&format!("http://127.0.0.1:{port}/{path}"))));
    assert_eq!([page.ok(), latin.ok()], ["# Title\n\nSee [this](/x)", "café"]);
    assert!(long.ok().len() < 50_000 && long.ok().contains("All of it is in"));
    huge.failed_with("10 MiB");
    looping.failed_with("redirects");
    missing.failed_with("404 Not Found.\nnothing here");
    moved.failed_with("call WebFetch with http://localhost");
    deep.failed_with("depth");
}

#[test]
fn it_asks_by_domain_and_only_a_rule_that_spells_one_out_opens_a_private_address() {
    let (case, port) = (Case::new(), site());
    let spellings =
        ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"].map(|host| format!("http://{host}:{port}/page"));
    for flags in [&["--dangerously-skip-permissions"][..], &["--allowed-tools", "WebFetch,WebFetch(domain:*)"]] {
        case.tools(&mut case.start(flags), spellings.each_ref().map(|url| fetch(url)))
            .iter()
            .for_each(|told| told.failed_with("private address"));
    }
    let mut agent = case.start(&[ALLOW[0], ALLOW[1], "--disallowed-tools", "WebFetch(domain:0x7f.1)"]);
    let [denied, file] = case.tools(&mut agent, [fetch(&spellings[0]), fetch("file:///etc/hostname")]);
    denied.failed_with("denied");
    file.failed_with("http or https");
    let mut agent = case.start(&ASK);
    case.model.script([fetch(&spellings[0]), fetch(&spellings[0]), text("done")]);
    agent.prompt("go");
    agent.serve(|request| {
        Some(Ok(json!({"behavior": "allow", "updatedPermissions": request["permission_suggestions"]})))
    });
    assert!(agent.all("control_request").len() == 1 && agent.told()[1].ok().contains("Title"));
}
