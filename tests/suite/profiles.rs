//! `config.toml`, stored keys, custom headers and proxies.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

const OTHER_KEY: &str = "sk-other-9876543210fedcba";

fn configure(case: &Case, config: &str) {
    fs::create_dir_all(case.home.join(".helmline")).unwrap();
    fs::write(case.home.join(".helmline/config.toml"), config.replace("URL", &case.model.url)).unwrap();
}

fn header(case: &Case, name: &str) -> Option<String> {
    case.model.last().headers.get(name).map(|value| value.to_str().unwrap().into())
}

#[test]
fn a_profile_sets_endpoint_key_headers_and_prices_for_its_own_provider_alone() {
    let case = Case::new();
    let config = "default_profile = 'gateway'\n[aliases]\nfast = 'house-model'\n\
        [profiles.gateway]\nbase_url = 'URL/v1'\napi = 'responses'\napi_key_env = 'HOUSE_KEY'\nmodel = 'fast'\n\
        headers = { X-Team = 'blue' }\n\
        [models.house-model]\ncontext_window = 70000\nprices = [{ input = 1, output = 2 }, { above = 50, input = 1000, output = 2000 }]\n";
    configure(&case, &format!("\u{feff}{}", config.replace('\n', "\r\n")));
    let mut command = case.command(&PROCESS_MODE);
    let mut agent = Agent::spawn(command.args(SHELL).env_remove("HELMLINE_MODEL").env("HOUSE_KEY", OTHER_KEY));
    let billed = json!({"turn_cost_usd": 0.12, "modelUsage": {"house-model": {"contextWindow": 70_000}}});
    assert_fields(&case.turn(&mut agent, [text("fine")]), billed);
    let [told] = case.tools(&mut agent, [bash("echo \"[$HOUSE_KEY]\"")]);
    assert_has(&told.text, "[]");
    assert_eq!(
        (case.model.last().path, &case.model.last().body["model"]),
        ("/v1/responses".into(), &json!("house-model"))
    );
    assert_eq!(header(&case, "authorization"), Some(format!("Bearer {OTHER_KEY}")));
    assert_eq!(header(&case, "x-team").as_deref(), Some("blue"));
    agent.control("set_model", json!({"model": "anthropic:claude-x"}));
    case.still_works(&mut agent);
    assert_eq!(
        ["x-api-key", "authorization", "x-team"].map(|name| header(&case, name)),
        [Some(KEY.into()), None, None]
    );
    case.still_works(&mut case.start(&["--provider", "anthropic"]));
    assert_eq!((case.model.last().path, header(&case, "x-team")), ("/v1/messages".into(), None));
}

#[test]
fn a_mistake_in_the_configuration_is_named() {
    for (config, flags, cause) in [
        ("[profiles.a]\nmodle = 'x'", "", "line 2: unknown field `modle`"),
        ("[profiles.a]", "--profile b", "no profile \"b\"; it has [\"a\"]"),
        ("[profiles.a]\nprovider = 'gemini'", "--profile a --provider openai", "is for gemini, not openai"),
        ("[profiles.a]\napi_key_env = 'K'", "--profile a", "must name the provider"),
        ("[profiles.a]\nprovider = 'local'\nheaders = { 'a b' = 'c' }", "--profile a", "custom header"),
        ("", r#"--settings {"options":{"base_url":"http://127.0.0.1:1"}}"#, "needs the provider"),
        ("", "--provider ollama -m deepseek:7b", "write ollama:deepseek:7b"),
        ("[models.m]\nprices = [{ input = -1, output = 1 }]", "", "negative"),
    ] {
        let case = Case::new();
        configure(&case, config);
        let run = case.run(&["-p", "go"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>());
        assert_has(&run.stderr, cause);
        assert_eq!((run.code, case.model.count()), (2, 0));
    }
}

#[test]
fn a_stored_key_is_private_hidden_and_weaker_than_a_variable() {
    let case = Case::new();
    let keyless = |flags: &[&str]| {
        let mut command = case.command(flags);
        for name in KEY_VARIABLES {
            command.env_remove(name);
        }
        command
    };
    configure(&case, "[profiles.house]\nprovider = 'openai'\napi_key_env = 'HOUSE_KEY'");
    assert_eq!(run(&mut keyless(&["auth", "status"]), b"").code, 3);
    let status = run(keyless(&["auth", "status"]).env("HOUSE_KEY", OTHER_KEY), b"");
    assert_has(&status.stdout, "profile house key from HOUSE_KEY");
    assert_eq!(status.code, 0);
    let login = ["auth", "login", "--provider", "anthropic"];
    assert_eq!(run(&mut keyless(&login), b"two words").code, 2);
    assert_eq!(run(&mut keyless(&login), format!("{OTHER_KEY}\r\n").as_bytes()).code, 0);
    let file = case.home.join(".helmline/credentials.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(&run(&mut keyless(&["auth", "status"]), b"").stdout, "anthropic     key from auth login");

    let mut agent = Agent::spawn(keyless(&PROCESS_MODE).arg("--dangerously-skip-permissions"));
    let [told] = case.tools(&mut agent, [bash(&format!("cat {}", file.display()))]);
    assert_has(&told.text, "[credential hidden]");
    assert_eq!(header(&case, "x-api-key").as_deref(), Some(OTHER_KEY));
    case.still_works(&mut Agent::spawn(
        keyless(&PROCESS_MODE).env_remove("HELMLINE_MODEL").args(["--base-url", &format!("{}/v1", case.model.url)]),
    ));
    assert_eq!(["x-api-key", "authorization"].map(|name| header(&case, name)), [None, None]);
    case.still_works(&mut case.start(&[]));
    assert_eq!(header(&case, "x-api-key").as_deref(), Some(KEY));

    assert_has(&case.run(&["auth", "logout", "--provider", "anthropic"]).stdout, "Removed");
    assert_eq!(run(&mut keyless(&["-p", "go"]), b"").code, 3);
}

#[test]
fn headers_and_a_proxy_come_from_the_environment() {
    let (case, proxy) = (Case::new(), Model::start());
    proxy.script([text("through the proxy")]);
    let mut command = case.command(&["-p", "go"]);
    command.env("HTTP_PROXY", &proxy.url).env("ANTHROPIC_CUSTOM_HEADERS", "X-One: 1\r\n\r\nX-Two: a: b");
    assert_eq!(run(&mut command, b"").stdout, "through the proxy\n");
    assert_eq!((proxy.last().headers["x-two"].to_str().unwrap(), case.model.count()), ("a: b", 0));
}

#[test]
fn no_providers_key_reaches_a_command() {
    let case = Case::new();
    let names = helmline::provider::vendors::VENDORS.iter().flat_map(|vendor| vendor.key_variables);
    let mut agent = Agent::spawn(case.command(&PROCESS_MODE).args(SHELL).envs(names.map(|name| (name, "short-key"))));
    let [told] = case.tools(&mut agent, [bash("env")]);
    assert_has(&told.text, "HOME=");
    assert_lacks(&told.text, "short-key");
}
