//! Patterns on a name: `Skill(deploy)`, `Agent(Explore)`, `WebFetch(domain:*.example.com)`.

use reqwest::Url;

use crate::support::text::matches_wildcards;

const DOMAIN: &str = "domain:";

#[derive(Debug, Clone)]
pub(super) struct SubjectPattern(String);

/// How rules name the host of `url`.
pub fn domain_subject(url: &Url) -> String {
    format!("{DOMAIN}{}", url.host_str().unwrap_or_default().trim_end_matches('.'))
}

impl SubjectPattern {
    pub fn of_name(content: &str) -> Self {
        Self(content.trim_start_matches('/').trim_end_matches(" *").to_lowercase())
    }

    /// The host is spelt as a URL's is, so that another case, script or notation names the same one.
    pub fn of_domain(content: &str) -> Self {
        let content = content.to_lowercase();
        let host = content.strip_prefix(DOMAIN).unwrap_or(&content).trim();
        let url = Url::parse(&format!("http://{}", host.split_once("://").map_or(host, |(_, rest)| rest)));
        Self(url.map_or_else(|_| format!("{DOMAIN}{host}"), |url| domain_subject(&url)))
    }

    /// `generous` also takes a subdomain, or an item of a plugin by its own name.
    pub fn matches(&self, subject: &str, generous: bool) -> bool {
        let (pattern, subject) = (&self.0, subject.to_lowercase());
        let wider = || match pattern.strip_prefix(DOMAIN) {
            Some(host) => format!("{DOMAIN}*.{host}"),
            None => format!("*:{pattern}"),
        };
        matches_wildcards(pattern, &subject)
            || pattern.strip_suffix(":*") == Some(&subject)
            || generous && matches_wildcards(&wider(), &subject)
    }

    pub fn is_exactly(&self, subject: &str) -> bool {
        self.0 == subject
    }
}
