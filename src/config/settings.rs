//! Settings files: finding them, reading them, and taking from an untrusted one only what is harmless.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    CommandHook, Discovery, HookFolders,
    files::{deserialize, is_json, json_or_file, read_if_present, unreadable},
    permissions::RuleText,
    split_list,
};
use crate::{
    protocol::{Behavior, Destination, Failure, Options, PermissionMode},
    support::text,
};

/// Options that can neither run a command, widen a permission, nor change the environment or the endpoint.
const HARMLESS_OPTIONS: [&str; 14] = [
    "output_style",
    "disable_slash_commands",
    "effort",
    "thinking_enabled",
    "max_thinking_tokens",
    "max_turns",
    "max_budget_usd",
    "timeout",
    "idle_timeout",
    "max_retries",
    "max_output_tokens",
    "max_parallel_tools",
    "append_system_prompt",
    "tools",
];

/// Options that decide which settings are read, or that only a host can know.
const LAUNCH_OPTIONS: [&str; 9] = [
    "managed_settings",
    "project_config_root",
    "session_mirror",
    "trust",
    "settings",
    "setting_sources",
    "bare",
    "workdir",
    "permission_prompt_tool",
];

/// What one settings file, or `--settings`, comes to.
#[derive(Debug, Default)]
pub(super) struct Layer {
    pub options: Options,
    pub rules: Vec<RuleText>,
    pub folders: Vec<PathBuf>,
    /// The file's name, if it forbids that mode.
    pub forbids_bypass: Option<String>,
    pub hooks: Vec<CommandHook>,
    pub disables_hooks: Option<bool>,
    /// Names in `.mcp.json`.
    pub disabled_servers: Vec<String>,
    pub untrusted: bool,
    /// From an untrusted file. It applies only if it leaves the provider as it is.
    pub suggested_model: Option<String>,
    pub notices: Vec<String>,
}

/// Other programs keep keys of their own in these files, so unknown ones are passed over.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct File {
    #[serde(alias = "Permissions", alias = "PERMISSIONS")]
    permissions: Permissions,
    env: BTreeMap<String, Value>,
    model: Option<String>,
    sandbox: Map<String, Value>,
    #[serde(alias = "Hooks", alias = "HOOKS")]
    hooks: Map<String, Value>,
    #[serde(flatten)]
    extensions: ExtensionKeys,
    options: Options,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExtensionKeys {
    agent: Option<String>,
    output_style: Option<String>,
    disable_all_hooks: Option<bool>,
    disabled_mcpjson_servers: Vec<String>,
    enabled_plugins: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Permissions {
    #[serde(alias = "Allow", alias = "ALLOW")]
    allow: Vec<String>,
    #[serde(alias = "Ask", alias = "ASK")]
    ask: Vec<String>,
    #[serde(alias = "Deny", alias = "DENY")]
    deny: Vec<String>,
    default_mode: Option<PermissionMode>,
    additional_directories: Vec<PathBuf>,
    disable_bypass_permissions_mode: Option<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// Where settings come from.
struct Source<'a> {
    name: String,
    destination: Destination,
    /// What a rule's `/x` and a relative folder start at.
    root: &'a Path,
    /// What a rule's `x` starts at.
    cwd: &'a Path,
    trusted: bool,
}

/// The file behind a destination, for the workspace `folder`.
pub fn settings_path(destination: Destination, folder: &Path, home: &Path) -> Option<PathBuf> {
    match destination {
        Destination::UserSettings => Some(home.join("settings.json")),
        Destination::ProjectSettings => Some(folder.join(".claude/settings.json")),
        Destination::LocalSettings => Some(folder.join(".claude/settings.local.json")),
        Destination::Session | Destination::CliArg => None,
    }
}

/// The layers, weakest first.
pub(super) fn load(discovery: &Discovery, cwd: &Path, home: &Path, options: &Options) -> Result<Vec<Layer>, Failure> {
    let mut places = vec![(discovery.user, Destination::UserSettings, home)];
    for folder in &discovery.folders {
        places.push((discovery.project, Destination::ProjectSettings, folder));
        places.push((discovery.local, Destination::LocalSettings, folder));
    }
    let mut layers = Vec::new();
    for (_, destination, root) in places.into_iter().filter(|(wanted, _, _)| *wanted) {
        let is_users = destination == Destination::UserSettings;
        // In the user's home folder, the project's file is the user's own.
        let path =
            settings_path(destination, root, home).filter(|path| is_users || *path != home.join("settings.json"));
        let Some(path) = path else { continue };
        let name = path.display().to_string();
        if let Some(contents) = read_if_present(&path).map_err(|error| unreadable(&name, &error))? {
            let (cwd, trusted) = (if is_users { cwd } else { root }, is_users || discovery.trusted);
            layers.push(parse(&contents, &Source { name, destination, root, cwd, trusted })?);
        }
    }
    for (flag, given) in [("--settings", &options.settings), ("--managed-settings", &options.managed_settings)] {
        let Some(given) = given else { continue };
        let (name, contents) = json_or_file(flag, given)?;
        let source = Source { name, destination: Destination::CliArg, root: cwd, cwd, trusted: true };
        layers.push(parse(&contents, &source)?);
    }
    Ok(layers)
}

fn parse(contents: &str, source: &Source) -> Result<Layer, Failure> {
    let File { permissions, env, model, sandbox, hooks, extensions, mut options, other } =
        deserialize(contents, &source.name)?;
    let place = |text: &str| {
        let before = &contents[..contents.find(&Value::from(text).to_string()).unwrap_or(0)];
        format!("{}:{}", source.name, before.matches('\n').count() + 1)
    };
    let letters = |key: &str| key.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let is_misplaced =
        |key: &&String| matches!(letters(key).as_str(), "deny" | "disallowedtools" | "permission" | "permissionsdeny");
    let is_misspelt = |key: &&String| ["den", "disallow", "block"].iter().any(|start| letters(key).starts_with(start));
    // Passed over like other unknown keys, these would silently lose a restriction.
    if let Some(key) =
        other.keys().find(is_misplaced).or(permissions.unknown.keys().chain(options.unknown.keys()).find(is_misspelt))
    {
        return Err(Failure::invalid_option(format!(
            "{}: {key} is no setting; deny rules belong in permissions.deny",
            place(key)
        )));
    }
    let in_this_file = |failure: Failure| Failure::invalid_option(format!("{}: {failure}", place("options")));
    super::Limits::resolve(&options, &super::Environment::default()).map_err(in_this_file)?;
    let listed = |list: Option<Vec<String>>| split_list(&list.unwrap_or_default());
    let lists = [
        (Behavior::Allow, [permissions.allow, listed(options.allowed_tools.take())].concat()),
        (Behavior::Ask, permissions.ask),
        (Behavior::Deny, [permissions.deny, listed(options.disallowed_tools.take())].concat()),
    ];
    let rule = |behavior, text: String| RuleText {
        origin: place(&text),
        text,
        behavior,
        destination: source.destination,
        root: source.root.into(),
        cwd: source.cwd.into(),
    };
    let rules = lists.into_iter().flat_map(|(behavior, list)| list.into_iter().map(move |text| rule(behavior, text)));
    let folders = permissions.additional_directories.into_iter().chain(options.add_dir.take().into_iter().flatten());
    let mut layer = Layer {
        rules: rules.collect(),
        folders: folders.map(|folder| if folder.starts_with("~") { folder } else { source.cwd.join(folder) }).collect(),
        forbids_bypass: permissions
            .disable_bypass_permissions_mode
            .filter(|value| value == "disable")
            .map(|_| source.name.clone()),
        disables_hooks: extensions.disable_all_hooks.filter(|_| source.trusted),
        disabled_servers: extensions.disabled_mcpjson_servers,
        ..Layer::default()
    };
    options.agent = options.agent.or(extensions.agent);
    options.output_style = options.output_style.or(extensions.output_style);
    let folders = [&mut options.plugin_dir, &mut options.plugin_dir_no_mcp].into_iter().flatten().flatten();
    let files = [&mut options.system_prompt_file, &mut options.replay, &mut options.record].into_iter().flatten();
    folders.chain(files).for_each(|path| *path = source.root.join(&path));
    let files = options.mcp_config.iter_mut().flatten().chain(&mut options.pipeline).filter(|given| !is_json(given));
    files.for_each(|path| *path = source.root.join(&path).to_string_lossy().into());
    let as_text = |(name, value): (String, Value)| (name, value.as_str().map_or_else(|| value.to_string(), Into::into));
    let env: BTreeMap<_, _> = env.into_iter().map(as_text).chain(options.env.take().into_iter().flatten()).collect();
    options.env = Some(env).filter(|env| !env.is_empty());
    options.model = options.model.or(model);
    options.permission_mode = options.permission_mode.or(permissions.default_mode);
    options.sandbox = options.sandbox.or(sandbox.get("enabled").map(|enabled| *enabled != false));

    let mut ignored: Vec<String> = permissions.unknown.keys().map(|key| format!("permissions.{key}")).collect();
    ignored.extend(
        sandbox
            .keys()
            .filter(|key| !matches!(key.as_str(), "enabled" | "failIfUnavailable"))
            .map(|key| format!("sandbox.{key}")),
    );
    ignored.extend(std::mem::take(&mut options.unknown).keys().map(|key| format!("options.{key}")));
    ignored.extend(super::layers::remove(&mut options, |name| {
        LAUNCH_OPTIONS.contains(&name) || super::start::SESSION_CHOICE.contains(&name)
    })?);
    layer.options = options;
    if source.trusted {
        ignored.extend(extensions.enabled_plugins.values().any(|on| *on != false).then(|| "enabledPlugins".into()));
        let unreadable = |error| Failure::invalid_option(format!("{}: hooks.{error}", place("hooks")));
        let hooks = serde_path_to_error::deserialize(Value::from(hooks)).map_err(unreadable)?;
        layer.hooks =
            super::hooks::read(hooks, &HookFolders { project: Some(source.cwd.into()), plugin: None }, &mut ignored);
    } else {
        layer.keep_harmless(&source.name, (!hooks.is_empty()).then(|| "hooks".into()))?;
    }
    // Otherwise the URL would get the key of whichever provider a later flag chooses.
    if layer.options.base_url.is_some() && layer.options.provider.is_none() {
        return Err(in_this_file(Failure::invalid_option("base_url needs the provider that it is for")));
    }
    layer.notices.extend(no_effect_notice(&source.name, &ignored));
    Ok(layer)
}

impl Layer {
    fn keep_harmless(&mut self, name: &str, hooks: Option<String>) -> Result<(), Failure> {
        use PermissionMode::{Default, DontAsk, Plan};
        self.untrusted = true;
        self.suggested_model = self.options.model.take();
        let mode = self.options.permission_mode.take_if(|mode| matches!(mode, Default | DontAsk | Plan));
        let sandbox = self.options.sandbox.take().filter(|enabled| *enabled);
        let mut skipped = super::layers::remove(&mut self.options, |name| !HARMLESS_OPTIONS.contains(&name))?;
        (self.options.permission_mode, self.options.sandbox) = (mode, sandbox);
        let allow_rules = self.rules.extract_if(.., |rule| rule.behavior == Behavior::Allow).count();
        skipped.extend((allow_rules > 0).then(|| text::counted(allow_rules, "allow rule", "allow rules")));
        skipped.extend((!std::mem::take(&mut self.folders).is_empty()).then(|| "additional directories".into()));
        skipped.extend(hooks);
        if !skipped.is_empty() {
            self.notices.push(untrusted_notice(name, &skipped.join(", ")));
        }
        Ok(())
    }
}

pub fn untrusted_notice(source: &str, skipped: &str) -> String {
    format!("{source} is not trusted, so these were skipped: {skipped}. To allow them, pass --trust")
}

pub fn no_effect_notice(source: &str, ignored: &[String]) -> Option<String> {
    (!ignored.is_empty()).then(|| format!("{source}: these have no effect in this version: {}", ignored.join(", ")))
}
