//! The checks of the key and the endpoint. They ask for the list of models, which costs nothing.

use super::Finding;
use crate::{
    protocol::{ErrorCode, Failure},
    provider::{
        HttpProvider,
        routing::{self, Route},
    },
    session::Parts,
};

pub(super) async fn check(Parts { config, clients, .. }: &Parts) -> Vec<Finding> {
    if let Some(file) = &config.model.replay {
        return vec![Finding::fine("endpoint", format!("none is needed: replies come from {}", file.display()))];
    }
    let model = routing::model_id(&config.model, None, &config.env);
    let route = Route::to(&model, &config.model, &config.env);
    let (vendor, source) = (route.vendor.name, route.key().map(|key| key.source));
    let key = match route.required_key() {
        Ok(_) => Finding::fine(
            "key",
            format!("{} at {vendor}, with the key from {}", route.model, source.unwrap_or("nowhere, as it needs none")),
        ),
        Err(Failure { message, .. }) => {
            let (problem, fix) = message.split_once(": ").unwrap_or((&message, "set a key"));
            return vec![Finding::broken("key", problem, fix)];
        }
    };
    let provider = HttpProvider { clients: clients.clone(), config: config.model.clone() };
    // The origin alone, since the rest of a URL may hold a password.
    let origin = route.url("").map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let endpoint = match provider.list_models(&route).await {
        Ok(()) => Finding::fine("endpoint", format!("{origin} answers")),
        Err(failure) => judge(&failure, &origin, vendor, source.unwrap_or(route.vendor.key_variables[0])),
    };
    vec![key, endpoint]
}

fn judge(failure: &Failure, origin: &str, vendor: &str, key_source: &str) -> Finding {
    // A provider's own words may quote a part of the key.
    let answered = |status: u16, meaning: &str| format!("{origin} answered {status}: {meaning}");
    match (failure.code, failure.status) {
        (ErrorCode::AuthenticationFailed, status) => Finding::broken(
            "endpoint",
            status.map_or(failure.message.clone(), |status| answered(status, "it refuses the key")),
            format!(
                "put a valid key in place of the one from {key_source}; `helmline auth login --provider {vendor}` stores one"
            ),
        ),
        (_, Some(status @ 429)) => {
            Finding::doubtful("endpoint", answered(status, "a limit is reached"), "wait, or check the account's quota")
        }
        (_, Some(status @ 400..500)) => Finding::doubtful(
            "endpoint",
            answered(status, "it lists no models to this key, so the key is untried"),
            "try `helmline -p hello`; if that fails too, check the key and the base URL's path",
        ),
        (_, Some(status @ 300..400)) => {
            Finding::broken("endpoint", answered(status, "a redirect"), "give the final URL as the base URL")
        }
        (_, Some(status)) => {
            Finding::broken("endpoint", answered(status, "it has a fault"), "try again later, or see the server's log")
        }
        (_, None) => Finding::broken(
            "endpoint",
            failure,
            "check that the server runs, the base URL (--base-url, the profile or the provider's variable) and any proxy",
        ),
    }
}
