//! The row that links a session to a pull request that it created.

use reqwest::Url;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::support::{json, text};

/// What comes before the number on GitHub, Gitea and GitLab.
const PATH_MARKS: [&str; 3] = ["/pull/", "/pulls/", "/-/merge_requests/"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    #[serde(rename = "prNumber")]
    pub number: u64,
    #[serde(rename = "prUrl")]
    pub url: String,
    /// Such as `owner/name`.
    #[serde(rename = "prRepository", default)]
    repository: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum Row {
    PrLink {
        #[serde(flatten)]
        link: PullRequest,
        session_id: Option<Uuid>,
    },
}

impl PullRequest {
    /// From the URL of any of its pages. A password or a query in that is left out.
    pub fn at(url: &str) -> Option<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        PATH_MARKS.into_iter().find_map(|mark| {
            let (repository, rest) = url.path().rsplit_once(mark)?;
            let number = rest.split('/').next()?.parse().ok()?;
            let url = format!("{}{repository}{mark}{number}", url.origin().ascii_serialization());
            Some(Self { number, url, repository: repository.strip_prefix('/')?.into() })
        })
    }

    /// Whether a git remote with this URL is its repository.
    pub fn is_of(&self, remote: &str) -> bool {
        let remote = remote.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
        remote.strip_suffix(&self.repository.to_lowercase()).is_some_and(|host| host.ends_with(['/', ':']))
    }

    pub fn row(self, session_id: Uuid) -> Vec<u8> {
        json::line(&Row::PrLink { link: self, session_id: Some(session_id) })
    }

    /// Text that is in every journal with a link to this number, or with any link.
    pub fn mark(number: Option<u64>) -> String {
        format!("\"prNumber\":{}", number.map(|number| number.to_string()).unwrap_or_default())
    }

    pub fn all_in(journal: &[u8]) -> Vec<Self> {
        let (journal, mark) = (text::decode(journal), Self::mark(None));
        let rows = journal.lines().filter(|line| line.contains(&mark)).filter_map(|line| json::parse(line).ok());
        rows.map(|Row::PrLink { link, .. }| link).collect()
    }
}
