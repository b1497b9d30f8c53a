//! Writing a provider's replies to a file that `--replay` plays back.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs::File,
    io::Write,
    path::PathBuf,
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{BodyCache, CallError, Provider, ReplyBuilder, Request, replay::Line};
use crate::{config::Environment, process::files, protocol::Failure, support::json};

/// The files that this process records to. Each is emptied once, however many sessions share it.
#[derive(Default)]
pub struct Recordings(Mutex<HashMap<PathBuf, File>>);

pub struct Recorder {
    pub provider: Arc<dyn Provider>,
    pub path: PathBuf,
    pub recordings: Arc<Recordings>,
}

impl Recorder {
    fn append(&self, bytes: &[u8]) -> Result<(), Failure> {
        let mut open = self.recordings.0.lock();
        let failed = |error| Failure::invalid_option(format!("--record {}: {error}", self.path.display()));
        let file = match open.entry(self.path.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(
                files::private_file().write(true).create(true).truncate(true).open(&self.path).map_err(failed)?,
            ),
        };
        file.write_all(bytes).map_err(failed)
    }
}

#[async_trait]
impl Provider for Recorder {
    async fn call(
        &self,
        request: &Request<'_>,
        cache: &mut BodyCache,
        reply: &mut ReplyBuilder<'_>,
    ) -> Result<(), CallError> {
        // A file that cannot be written is found before anything is paid for.
        self.append(b"")?;
        let outcome = self.provider.call(request, cache, reply).await;
        let mut line =
            outcome.as_ref().map_or_else(|error| Line::of_failure(&error.failure), |()| Line::of_reply(reply));
        line.aside = Some(request.is_aside());
        if let Ok(mut line) = serde_json::to_value(line) {
            json::for_each_string(&mut line, &mut |text| request.env.hide_secrets(text));
            self.append(format!("{line}\n").as_bytes())
                .map_err(|failure| CallError { unbilled: false, ..failure.into() })?;
        }
        outcome
    }

    async fn download(&self, model: &str, id: &str, env: &Environment, file: &mut File) -> Result<(), Failure> {
        self.provider.download(model, id, env, file).await
    }
}
