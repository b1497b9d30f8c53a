//! Sending spans, from a thread of the SDK's behind a queue that drops what does not fit.

use std::sync::OnceLock;

use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::{WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};

use super::variables::Destination;

pub(super) fn provider(destination: &'static Destination) -> SdkTracerProvider {
    let detected = Resource::builder().build();
    let is_named = |name: opentelemetry::Value| !name.as_str().starts_with("unknown_service");
    let resource = if detected.get(&Key::new("service.name")).is_some_and(is_named) {
        detected
    } else {
        let version = KeyValue::new("service.version", crate::VERSION);
        Resource::builder().with_service_name("helmline").with_attribute(version).build()
    };
    let exporter = Deferred { destination, resource: resource.clone(), inner: OnceLock::new() };
    SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build()
}

/// It is set up by its first batch, so that no turn waits for certificates to load.
#[derive(Debug)]
struct Deferred {
    destination: &'static Destination,
    resource: Resource,
    inner: OnceLock<Option<opentelemetry_otlp::SpanExporter>>,
}

impl Deferred {
    fn set_up(&self) -> Result<opentelemetry_otlp::SpanExporter, Box<dyn std::error::Error>> {
        let Destination { url, timeout, roots } = self.destination;
        crate::support::tls::install();
        // A redirect would carry the headers to another host.
        let client = reqwest::blocking::Client::builder().timeout(*timeout).redirect(reqwest::redirect::Policy::none());
        let client = match roots {
            _ if url.scheme() == "http" => client.tls_certs_only([]),
            Some(file) => {
                let pem = std::fs::read(file).map_err(|error| format!("cannot read {file}: {error}"))?;
                client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?)
            }
            None => client,
        };
        let builder = opentelemetry_otlp::SpanExporter::builder().with_http().with_http_client(client.build()?);
        let mut exporter = builder.with_endpoint(url.as_str()).with_timeout(*timeout).build()?;
        exporter.set_resource(&self.resource);
        Ok(exporter)
    }
}

impl SpanExporter for Deferred {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let set_up =
            || self.set_up().inspect_err(|error| tracing::warn!(%error, "cannot set up the OTLP exporter")).ok();
        let Some(exporter) = self.inner.get_or_init(set_up) else { return Ok(()) };
        exporter.export(batch).await.inspect_err(|error| tracing::warn!(%error, "spans were not sent"))
    }
}
