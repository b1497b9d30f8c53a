//! `helmline agents` and `helmline auto-mode`: what a session with these flags would have. Nothing is started.

use crate::{
    agent::JUDGE_INSTRUCTIONS,
    cli::console::{self, say},
    extension::library::AgentKind,
    protocol::{Behavior, Failure, Options},
    provider::routing::{self, Route},
    session::{Parts, Shared},
    support::text,
};

const MAX_DESCRIPTION_BYTES: usize = 200;

pub(super) fn agents(options: Options, shared: Shared) -> Result<u8, Failure> {
    let parts = assemble(options, &shared)?;
    let row = |(name, AgentKind { definition, is_trusted }): (&String, &AgentKind)| {
        [
            if *is_trusted { name.clone() } else { format!("{name} (not trusted)") },
            definition.model.clone().unwrap_or("inherit".into()),
            definition.tools.as_ref().map_or("all".into(), |tools| tools.join(",")),
            text::clip(&definition.description, MAX_DESCRIPTION_BYTES).into(),
        ]
    };
    let heading = ["NAME", "MODEL", "TOOLS", "DESCRIPTION"].map(String::from);
    console::print(&console::table([heading].into_iter().chain(parts.library.agents.iter().map(row))))
}

pub(super) fn auto_mode(options: Options, shared: Shared) -> Result<u8, Failure> {
    let Parts { config, policy, .. } = assemble(options, &shared)?;
    let model = routing::model_id(&config.model, None, &config.env);
    let route = Route::to(&model, &config.model, &config.env);
    let in_order = [(Behavior::Deny, "deny"), (Behavior::Ask, "ask"), (Behavior::Allow, "allow")];
    let rules = console::table(in_order.into_iter().flat_map(|(behavior, word)| {
        let rules = config.permissions.rules.iter().filter(move |rule| rule.behavior == behavior);
        rules.map(move |rule| [format!("  {word}"), rule.text.clone(), rule.origin.clone()])
    }));
    console::print(&format!(
        "The mode here is {}; --permission-mode auto chooses auto.\n\n\
         In auto, reads in the workspace run, and these rules decide first:\n{}\n\
         What would still ask goes to {} at {}, with your prompts and the call but no tool output.\n\
         Any doubt or error asks. Its instructions:\n\n{JUDGE_INSTRUCTIONS}",
        policy.mode(),
        if rules.is_empty() { "  none\n" } else { &rules },
        console::printable(route.model),
        route.vendor.name,
    ))
}

fn assemble(options: Options, shared: &Shared) -> Result<Parts, Failure> {
    Parts::assemble(options, shared).inspect(|parts| parts.notices.iter().for_each(|notice| say(notice)))
}
