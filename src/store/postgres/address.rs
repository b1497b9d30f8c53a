//! Reading the URL. It is a credential, so no error quotes it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::Duration,
};

use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Host, SslMode};

use super::tls::{Check, Tls};
use crate::protocol::Failure;

/// The parameters that the driver does not know, or knows only in part.
const OWN_PARAMETERS: [&str; 6] = ["sslmode", "sslrootcert", "sslcert", "sslkey", "helmline_lease", "helmline_timeout"];
const DEFAULT_SECONDS: f64 = 15.0;
/// The driver's default is two hours. Gateways forget a quiet connection in minutes, and its next statement then hangs.
const KEEPALIVE: &str = "keepalives_idle=30";

pub(super) struct Address {
    pub driver: tokio_postgres::Config,
    pub tls: Tls,
    /// How long a session stays with a writer that has fallen silent.
    pub lease: Duration,
    /// For one statement, with its wait for a connection and its retries.
    pub time_limit: Duration,
}

impl Address {
    pub fn parse(url: &str, user_home: Option<&Path>) -> Result<Self, Failure> {
        let Some(("postgres" | "postgresql", rest)) = url.split_once("://") else {
            return Err(invalid("it must start with postgres:// or postgresql://"));
        };
        // Otherwise a part of the password would be taken for the host, and looked up.
        if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
            return Err(invalid("in a name, password or parameter, write @ as %40, / as %2F and ? as %3F"));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut own, mut others) = (HashMap::new(), vec![KEEPALIVE]);
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=').filter(|(name, _)| OWN_PARAMETERS.contains(name)) {
                Some((name, value)) => drop(own.insert(name, percent_decode_str(value).decode_utf8_lossy())),
                None => others.push(parameter),
            }
        }
        let mut driver: tokio_postgres::Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|error| invalid(&super::pool::describe(&error)))?;
        if driver.get_hosts().is_empty() {
            return Err(invalid("it names no host"));
        }
        if driver.get_application_name().is_none() {
            driver.application_name("helmline");
        }

        let own = |name: &str| own.get(name).map(|value| &**value).filter(|value| !value.is_empty());
        let trusts_system = own("sslrootcert") == Some("system");
        let (mut mode, mut check) = match own("sslmode") {
            None | Some("verify-full") if trusts_system => (SslMode::Require, Check::IssuerAndName),
            _ if trusts_system => return Err(invalid("sslrootcert=system needs sslmode=verify-full")),
            Some("disable") => (SslMode::Disable, Check::Nothing),
            None | Some("allow" | "prefer") => (SslMode::Prefer, Check::Nothing),
            Some("require") => (SslMode::Require, Check::Nothing),
            Some("verify-ca") => (SslMode::Require, Check::Issuer),
            Some("verify-full") => (SslMode::Require, Check::IssuerAndName),
            Some(_) => return Err(invalid("sslmode is disable, allow, prefer, require, verify-ca or verify-full")),
        };
        // A Unix socket has no TLS.
        if !driver.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_))) {
            (mode, check) = (SslMode::Disable, Check::Nothing);
        }
        driver.ssl_mode(mode);
        let file = |parameter: &str, usual_name: &str| {
            let usual = || Some(user_home?.join(".postgresql").join(usual_name)).filter(|path| path.exists());
            own(parameter).map(PathBuf::from).or_else(usual).filter(|_| mode != SslMode::Disable)
        };
        let roots = file("sslrootcert", "root.crt").filter(|_| !trusts_system);
        match (check, &roots) {
            (Check::Nothing, Some(_)) if mode == SslMode::Require || own("sslrootcert").is_some() => {
                check = Check::Issuer;
            }
            (Check::Issuer, None) => return Err(invalid("sslmode=verify-ca needs sslrootcert")),
            _ => {}
        }
        let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
            (Some(_), None) => return Err(invalid("a client certificate needs sslkey")),
            (certificate, key) => certificate.zip(key),
        };

        let seconds = |name: &str| {
            let seconds = own(name).map_or(Ok(DEFAULT_SECONDS), str::parse).ok();
            let seconds = seconds.filter(|seconds| (1.0..=3600.0).contains(seconds));
            seconds.map(Duration::from_secs_f64).ok_or_else(|| invalid(&format!("{name} is 1 to 3600 seconds")))
        };
        let tls = Tls { check, roots, identity };
        Ok(Self { driver, tls, lease: seconds("helmline_lease")?, time_limit: seconds("helmline_timeout")? })
    }
}

fn invalid(reason: &str) -> Failure {
    Failure::invalid_option(format!("--session-store is not a usable URL: {reason}"))
}
