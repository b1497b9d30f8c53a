//! WebFetch: get a page, as text.

use std::{
    net::{IpAddr, SocketAddr},
    sync::LazyLock,
    time::Duration,
};

use async_trait::async_trait;
use htmd::options::{NestingDepthLimit, Options};
use reqwest::{Response, Url, header};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for};
use crate::{
    history::{image, pdf},
    permission::{Access, Need, domain_subject},
    protocol::Content,
    provider::{ToolSpec, client_builder},
    support::{task::blocking, text},
};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_URL_BYTES: usize = 8 << 10;
const MAX_BODY_BYTES: usize = 10 << 20;
const MAX_TEXT_BYTES: usize = 48 << 10;
const MAX_REDIRECTS: usize = 10;
/// Parsing takes time by the square of the nesting, and converting takes stack.
const MAX_TAGS: usize = 100_000;
const MAX_NESTING: usize = 128;

const DESCRIPTION: &str = "Get a web page as Markdown, or a text file, image or PDF. The user approves each domain.";

pub(super) struct WebFetch;

#[derive(Deserialize, JsonSchema)]
struct Input {
    url: String,
}

#[async_trait]
impl Tool for WebFetch {
    fn name(&self) -> &str {
        "WebFetch"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(WebFetch.name(), DESCRIPTION));
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Named { subject: domain_subject(&url_in(input)?), need: Need::Network })
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let fetched = tokio::time::timeout(TIME_LIMIT, fetch(url_in(&input)?, context)).await;
        fetched.map_err(|_| "The page did not arrive within 60 s.")?
    }
}

fn url_in(input: &Value) -> Result<Url, ToolError> {
    let url = Some(parse_input::<Input>(input)?.url).filter(|url| url.len() <= MAX_URL_BYTES);
    let url = url.and_then(|url| Url::parse(&url).ok()).filter(is_fetchable);
    url.ok_or("url must be a whole http or https URL of at most 8 KiB, with no user name or password.".into())
}

fn is_fetchable(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
}

async fn fetch(mut url: Url, context: ToolContext) -> Result<ToolOutput, ToolError> {
    let failed = |error: reqwest::Error| ToolError(format!("The request failed: {}.", text::root_cause(&error)));
    let mut builder = client_builder();
    if !context.policy.names_host(&domain_subject(&url)) {
        // Pinned, so that a second lookup cannot give another answer.
        builder = builder.resolve_to_addrs(url.host_str().unwrap_or_default(), &public_addresses(&url).await?);
    }
    let client = blocking(move || builder.build()).await.map_err(failed)?;
    for _ in 0..=MAX_REDIRECTS {
        let response = client.get(url.clone()).send().await.map_err(failed)?;
        let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
        let Some(next) = location.and_then(|location| url.join(location.to_str().ok()?).ok()) else {
            return read(response, context, failed).await;
        };
        let is_same_site = next.host() == url.host() && next.port() == url.port();
        if !is_same_site || !is_fetchable(&next) {
            // As a call of its own, it meets the rules, the hooks and the user again.
            return Err(format!("{url} redirects to another site. To follow, call WebFetch with {next}").into());
        }
        url = next;
    }
    Err(format!("There were over {MAX_REDIRECTS} redirects.").into())
}

async fn public_addresses(url: &Url) -> Result<Vec<SocketAddr>, ToolError> {
    let (host, lookup) = (url.host_str().unwrap_or_default(), url.clone());
    let found = blocking(move || lookup.socket_addrs(|| None)).await;
    let found = found.map_err(|error| format!("{host} was not found: {error}."))?;
    if found.iter().any(|address| !is_public(address.ip())) {
        let rule = domain_subject(url);
        return Err(format!("{host} is a private address. Only the allow rule WebFetch({rule}) opens it.").into());
    }
    Ok(found)
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_reserved =
                matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            !(is_reserved || address.is_private() || address.is_loopback() || address.is_link_local())
        }
        // NAT64 and 6to4 carry an IPv4 address.
        IpAddr::V6(address) => match (address.segments(), address.to_bits()) {
            ([0x64, 0xff9b, 0, 0, 0, 0, _, _], bits) => is_public(IpAddr::V4((bits as u32).into())),
            ([0x2002, ..], bits) => is_public(IpAddr::V4(((bits >> 80) as u32).into())),
            ([0x2001, 0, ..], _) => false,
            ([first, ..], _) => (0x2000..0x4000).contains(&first),
        },
    }
}

async fn read(
    mut response: Response,
    context: ToolContext,
    failed: impl Fn(reqwest::Error) -> ToolError,
) -> Result<ToolOutput, ToolError> {
    let (status, mut body) = (response.status(), Vec::new());
    let kind = response.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let kind = kind.unwrap_or_default().to_lowercase();
    while let Some(chunk) = response.chunk().await.map_err(&failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err("The page is over the limit of 10 MiB.".into());
        }
    }
    let details = json!({"url": response.url().as_str(), "code": status.as_u16(), "bytes": body.len()});
    let content = blocking(move || to_content(&body, &kind, &context)).await?;
    match content {
        content if status.is_success() => Ok(ToolOutput { content, details }),
        Content::Text(text) => Err(format!("The server answered {status}.\n{}", text::clip(&text, 2000)).into()),
        Content::Blocks(_) => Err(format!("The server answered {status}.").into()),
    }
}

fn to_content(body: &[u8], kind: &str, context: &ToolContext) -> Result<Content, ToolError> {
    if image::is_image(body) || pdf::is_pdf(body) {
        let block = if pdf::is_pdf(body) { pdf::from_bytes(body) } else { image::from_bytes(body) };
        return Ok(Content::Blocks(vec![block?]));
    }
    let label = kind.split_once("charset=").map(|(_, label)| label.trim_matches(['"', ' ', ';']));
    let encoding = label.and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
    let mut text = encoding.unwrap_or(encoding_rs::UTF_8).decode(body).0.into_owned();
    if text.contains('\0') {
        return Err(format!("It is binary ({kind}, {} bytes).", body.len()).into());
    }
    if kind.contains("html") {
        text = markdown_of(&text).map_err(|error| format!("The page could not be read: {error}."))?;
    }
    Ok(Content::Text(context.workspace.bounded(text, MAX_TEXT_BYTES)))
}

fn markdown_of(html: &str) -> std::io::Result<String> {
    let end = html.match_indices('<').nth(MAX_TAGS).map(|(at, _)| at);
    let options = Options { nesting_depth_limit: NestingDepthLimit::Error(MAX_NESTING), ..Options::default() };
    let converter =
        htmd::HtmlToMarkdown::builder().options(options).skip_tags(vec!["script", "style", "svg", "noscript"]);
    let text = converter.build().convert(&html[..end.unwrap_or(html.len())])?;
    Ok(if end.is_some() { format!("{text}\n[The page goes on beyond the limit of {MAX_TAGS} tags.]") } else { text })
}
