//! The modes and models that the editor offers in its menus.

use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode, SessionModeState,
};

use crate::{
    config::Config,
    event::Control,
    protocol::{Failure, PermissionMode},
    provider::{
        catalog,
        routing::{self, Route},
    },
};

pub(super) const MODE: &str = "mode";
const MODEL: &str = "model";

const MODES: [(PermissionMode, &str, &str); 6] = [
    (PermissionMode::Default, "Ask", "Reads run; edits and commands ask first"),
    (PermissionMode::AcceptEdits, "Accept edits", "Edits in the workspace run too"),
    (PermissionMode::Plan, "Plan", "Nothing changes until you approve a plan"),
    (PermissionMode::Auto, "Auto", "A model judges what would ask, and asks when in doubt"),
    (PermissionMode::DontAsk, "Don't ask", "What would ask is denied"),
    (PermissionMode::BypassPermissions, "Bypass permissions", "All runs, except what a deny rule names"),
];

pub(super) struct Choices {
    pub mode: PermissionMode,
    may_bypass: bool,
    model: String,
    models: Vec<String>,
}

impl Choices {
    /// The models are those that the user has named anywhere, and the catalog's own where their provider has a key.
    pub fn new(config: &Config) -> Self {
        let (model, env) = (&config.model, &config.env);
        let named = model.user.aliases.keys().chain(&model.fallback_model).map(|name| Some(name.as_str()));
        let is_reachable = |id: &&str| {
            let route = Route::to(id, model, env);
            route.vendor.name == "anthropic" && route.key().is_some()
        };
        let built_in = catalog::ALIASES.iter().map(|(_, id)| *id).filter(is_reachable).map(Some);
        let permissions = &config.permissions;
        let mut choices = Self {
            mode: permissions.mode,
            may_bypass: permissions.may_bypass,
            model: String::new(),
            models: Vec::new(),
        };
        [None]
            .into_iter()
            .chain(named)
            .chain(built_in)
            .for_each(|name| choices.offer(routing::model_id(model, name, env)));
        choices
    }

    pub fn set_model(&mut self, model: String) {
        self.offer(model.clone());
        self.model = model;
    }

    pub fn command_for(&self, option: &str, value: &str) -> Result<Control, Failure> {
        let command = match option {
            MODE => value.parse().ok().map(Control::SetPermissionMode),
            MODEL => {
                self.models.iter().find(|model| *model == value).map(|model| Control::SetModel(Some(model.clone())))
            }
            _ => {
                return Err(Failure::invalid_option(format!("there is no option {option:?}, only {MODE} and {MODEL}")));
            }
        };
        command.ok_or_else(|| Failure::invalid_option(format!("{value:?} is no {option} that this session offers")))
    }

    /// For editors that do not know `options` yet.
    pub fn modes(&self) -> SessionModeState {
        let modes = self.allowed_modes().map(|(id, name, meaning)| SessionMode::new(id, name).description(meaning));
        SessionModeState::new(self.mode.to_string(), modes.collect())
    }

    pub fn options(&self) -> Vec<SessionConfigOption> {
        let mode = |(id, name, meaning): (_, _, &str)| SessionConfigSelectOption::new(id, name).description(meaning);
        let modes: Vec<_> = self.allowed_modes().map(mode).collect();
        let models: Vec<_> = self.models.iter().map(|id| SessionConfigSelectOption::new(id.clone(), id)).collect();
        vec![
            SessionConfigOption::select(MODE, "Mode", self.mode.to_string(), modes)
                .category(SessionConfigOptionCategory::Mode),
            SessionConfigOption::select(MODEL, "Model", self.model.clone(), models)
                .category(SessionConfigOptionCategory::Model),
        ]
    }

    fn allowed_modes(&self) -> impl Iterator<Item = (String, &'static str, &'static str)> {
        let allowed =
            MODES.into_iter().filter(|(mode, ..)| self.may_bypass || *mode != PermissionMode::BypassPermissions);
        allowed.map(|(mode, name, meaning)| (mode.to_string(), name, meaning))
    }

    fn offer(&mut self, model: String) {
        if !self.models.contains(&model) {
            self.models.push(model);
        }
    }
}
