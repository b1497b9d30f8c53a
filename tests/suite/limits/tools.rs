//! The built-in tools.

use axum::{
    Router,
    extract::Path,
    response::{Html, IntoResponse, Redirect},
    routing::get,
};
use futures_util::FutureExt;
use tokio::runtime::Runtime;

use super::*;

pub const FETCH: [&str; 2] = ["--allowed-tools", "WebFetch(domain:127.0.0.1)"];

fn reading(case: &Case, contents: impl AsRef<[u8]>) -> String {
    case.write("a", contents);
    told(case, &["--context-window=9000000"], [read("a")])
}

fn searching(case: &Case, contents: String, offset: usize) -> String {
    case.write("a", contents);
    told(case, &[], [call("Grep", json!({"pattern": "x", "output_mode": "content", "offset": offset}))])
}

/// A site where `/hops/N` redirects N times, `/bytes/N` has N bytes, `/tags/N` has N tags, and `/late/N` answers after
/// N ms. It lasts as long as the runtime.
pub fn site() -> (String, Runtime) {
    let hop = async |Path(left): Path<usize>| match left {
        0 => "arrived".into_response(),
        _ => Redirect::temporary(&format!("/hops/{}", left - 1)).into_response(),
    };
    let site = Router::new()
        .route("/hops/{left}", get(hop))
        .route("/bytes/{size}", get(async |Path(size): Path<usize>| filler(size)))
        .route("/tags/{count}", get(async |Path(count): Path<usize>| Html("<meta>".repeat(count) + "the end")))
        .route("/late/{ms}", get(|Path(ms)| tokio::time::sleep(Duration::from_millis(ms)).map(|()| "arrived")));
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async { axum::serve(listener, site).await });
    (url, runtime)
}

/// The URL is padded to `url_size`.
fn fetching(case: &Case, path: String, url_size: usize) -> String {
    let (site, _runtime) = site();
    told(case, &FETCH, [call("WebFetch", json!({"url": sized(&format!("{site}/{path}?@"), url_size)}))])
}

#[test]
#[rustfmt::skip]
fn files_and_searches() {
    try_both_sides(&[
        ("Read's lines", 2000, ["2000\tx", "More lines follow"], |case, count| reading(case, "x\n".repeat(count))),
        ("Read's line", 4000, ["1\txx", "[line cut]"], |case, size| reading(case, filler(size))),
        ("Read's output, in lines of 1 KiB", 100, ["100\txx", "More lines follow"], |case, count| {
            reading(case, (filler(KIB - 3) + "\n").repeat(count))
        }),
        ("an image's side", 65_535, ["image/jpeg", "65,535 pixels a side"], |case, side| reading(case, crate::images::png(1, side as u32))),
        ("Glob's names", 200, ["f199", "The newest 200"], |case, count| {
            (0..count).for_each(|number| drop(case.write(format!("f{number}"), "")));
            told(case, &[], [call("Glob", json!({"pattern": "f*"}))])
        }),
        ("Grep's lines", 250, ["250:x", "More follows"], |case, count| searching(case, "x\n".repeat(count), 0)),
        ("Grep's line", 500, ["xx", "…"], |case, size| searching(case, filler(size), 0)),
        ("Grep's output, in lines of 500 bytes", 101, ["101:x", "More follows"], |case, count| {
            searching(case, (filler(500) + "\n").repeat(count), 0)
        }),
        ("Grep's offset", 19_999, ["20000:x", "must be below"], |case, offset| searching(case, "x\n".repeat(20_000), offset)),
    ]);
}

#[test]
#[rustfmt::skip]
fn commands_pages_and_reports() {
    try_both_sides(&[
        ("a command", 120 * KIB, ["ran", "over 120 KiB"], |case, size| told(case, &SHELL, [bash(&sized("echo ran #@", size))])),
        ("a command's output", 30_000, ["000", "bytes cut here"], |case, size| {
            told(case, &SHELL, [bash(&format!("printf %0{size}d 0"))])
        }),
        ("background tasks", 32, ["Started task", "32 tasks are running"], |case, count| {
            told(case, &SHELL, [calls(vec![call("Bash", json!({"command": "sleep 300", "run_in_background": true})); count])])
        }),
        ("commands that leave processes", 64, ["left", "Too many earlier commands"], |case, count| {
            told(case, &SHELL, [calls(vec![bash("sleep 300 & echo left"); count])])
        }),
        ("a to-do list", 64 * KIB, ["0 of 1 done", "over 64 KiB"], |case, size| {
            let list = sized(r#"{"todos":[{"content":"@","status":"pending"}]}"#, size);
            told(case, &[], [call("TodoWrite", list.parse().unwrap())])
        }),
        ("a subagent's report", 64 * KIB, ["xx", "bytes left out"], |case, size| {
            told(case, &[], [call("Agent", json!({"description": "d", "prompt": "p"})), text(&filler(size))])
        }),
        ("a URL", 8 * KIB, ["arrived", "at most 8 KiB"], |case, size| fetching(case, "hops/0".into(), size)),
        ("a page's tags", 100_000, ["the end", "goes on beyond"], |case, count| fetching(case, format!("tags/{count}"), 100)),
        ("redirects", 10, ["arrived", "over 10 redirects"], |case, count| fetching(case, format!("hops/{count}"), 50)),
        ("a page's text", 48 * KIB, ["xx", "All of it is in"], |case, size| fetching(case, format!("bytes/{size}"), 50)),
        ("a page", 10 * MIB, ["xx", "limit of 10 MiB"], |case, size| fetching(case, format!("bytes/{size}"), 50)),
    ]);
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn large_files() {
    try_both_sides(&[
        ("a file to edit", 16 * MIB, ["Edited", "limit of 16 MiB"], |case, size| {
            case.write("a", sized("old\n@", size));
            told(case, &EDITS, [read("a"), edit("a", "old", "new")])
        }),
        ("what an edit adds, in KiB", 64 * KIB, ["Edited", "add over 64 MiB"], |case, size| {
            case.write("a", "y".repeat(KIB));
            let input = json!({"file_path": "a", "old_string": "y", "new_string": filler(size), "replace_all": true});
            told(case, &EDITS, [read("a"), call("Edit", input)])
        }),
        ("media, in MiB of base64", 20, ["JVBER", "was removed"], |case, count| {
            case.write("a", sized("%PDF-@", MIB / 4 * 3));
            told(case, &["--context-window=9000000"], [calls(vec![read("a"); count])]);
            case.model.last().raw
        }),
        ("a PDF", 7 * MIB, ["JVBER", "limit of 7 MiB"], |case, size| {
            reading(case, sized("%PDF-@", size)) + &case.model.last().raw
        }),
        ("an image's file", 64 * MIB, ["image/", "limit of 64 MiB"], |case, size| {
            let mut image = crate::images::png(2, 2);
            image.resize(size, 0);
            reading(case, image)
        }),
    ]);
}
