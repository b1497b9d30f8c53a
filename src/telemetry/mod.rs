//! OpenTelemetry traces. The exporter belongs to the process, as the log does; a trace's parent to its session.

mod content;
mod exporter;
mod spans;
mod variables;

use std::{sync::OnceLock, time::Duration};

use opentelemetry::{InstrumentationScope, trace::TracerProvider};
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
pub use spans::{Span, Trace};
use variables::Destination;
pub use variables::notice;

use crate::config::Environment;

/// A collector that is slow or lost holds up the exit this long.
const FLUSH_LIMIT: Duration = Duration::from_secs(1);

static DESTINATION: OnceLock<Destination> = OnceLock::new();
/// Built for the first span.
static PIPELINE: OnceLock<(SdkTracerProvider, SdkTracer)> = OnceLock::new();

/// Dropping it sends the spans that are left.
pub struct Flush(());

/// Turns tracing on if the process's variables ask for it.
pub fn start(env: &Environment) -> Flush {
    if let Ok(Some(destination)) = Destination::read(env) {
        DESTINATION.get_or_init(|| destination);
    }
    Flush(())
}

impl Drop for Flush {
    fn drop(&mut self) {
        if let Some(Err(error)) = PIPELINE.get().map(|(provider, _)| provider.shutdown_with_timeout(FLUSH_LIMIT)) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

fn tracer() -> Option<&'static SdkTracer> {
    let destination = DESTINATION.get()?;
    let (_, tracer) = PIPELINE.get_or_init(|| {
        let provider = exporter::provider(destination);
        let scope = InstrumentationScope::builder("helmline").with_version(crate::VERSION).build();
        let tracer = provider.tracer_with_scope(scope);
        (provider, tracer)
    });
    Some(tracer)
}
