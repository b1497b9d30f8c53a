//! Getting the journal that a session's options ask for: a new one, a stored one, or a copy of one.

use std::sync::Arc;

use crate::{
    config::{Config, Resume},
    protocol::Failure,
    store::{Journal, OwnRow, RowWriter, Store, Transcript, lookup, new_journal},
    support::{task::blocking, text},
};

pub(super) async fn journal(config: &Config, store: &dyn Store) -> Result<Arc<dyn Journal>, Failure> {
    let (journal, mut rows) = match &config.start.resume {
        None => (new_journal(store, config, config.start.new_id).await?, Vec::new()),
        Some(resume) => resumed(config, store, resume).await?,
    };
    let session_id = journal.session_id();
    rows.extend(config.start.name.iter().flat_map(|name| OwnRow::Name { custom_title: name, session_id }.encode()));
    if !rows.is_empty() {
        journal.append(rows).await?;
    }
    Ok(journal)
}

/// The journal, and the rows that it still needs.
async fn resumed(config: &Config, store: &dyn Store, resume: &Resume) -> Result<(Arc<dyn Journal>, Vec<u8>), Failure> {
    let stored = match &resume.wanted {
        Some(wanted) => lookup::to_resume(store, &config.cwd, wanted).await?,
        None => lookup::latest(store, &config.cwd).await?,
    };
    let (stored_id, copies) = (stored.info.session_id, resume.fork || !config.start.persist);
    let journal = match (copies, resume.fork) {
        (false, _) => store.open(&stored).await?,
        (true, true) => new_journal(store, config, config.start.new_id).await?,
        (true, false) => new_journal(store, config, Some(stored_id)).await?,
    };
    if !copies && resume.at.is_none() {
        return Ok((journal, Vec::new()));
    }
    let (source, resume, id, cwd) =
        (store.read(&stored).await?, resume.clone(), journal.session_id(), config.cwd.clone());
    let rows = blocking(move || {
        let source = text::decode(&source);
        let transcript = Transcript::parse(&source)?;
        let mut rows = if copies { transcript.copy_as(stored_id, id) } else { Vec::new() };
        if let Some(at) = &resume.at {
            transcript.check_cut(at, resume.drops_turn.as_deref())?;
            rows.extend(RowWriter::branch_from(at, id, &cwd));
        }
        Ok::<_, Failure>(rows)
    });
    Ok((journal, rows.await?))
}
