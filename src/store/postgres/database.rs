//! One database, and the leases that this process holds in it. One statement renews them all.

use std::{
    collections::HashMap,
    sync::{Arc, Once, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio_postgres::types::Type;
use uuid::Uuid;

use super::{address::Address, pool::Pool};

const RENEW: &str = "
    UPDATE helmline_sessions SET lease_end = now() + $3 * interval '1 s'
    FROM unnest($1, $2) AS held (writer, id)
    WHERE helmline_sessions.id = held.id AND helmline_sessions.writer = held.writer";

/// A session with no rows leaves nothing behind.
const RELEASE: &str = "
    WITH unused AS (DELETE FROM helmline_sessions WHERE id = ANY($2) AND writer = ANY($1) AND size = 0)
    UPDATE helmline_sessions SET writer = NULL WHERE id = ANY($2) AND writer = ANY($1) AND size > 0";

/// The session of each writer.
type Leases = HashMap<Uuid, Uuid>;

pub(super) struct Database {
    pub pool: Pool,
    held: Mutex<Leases>,
    ended: Mutex<Leases>,
    /// Writers and sessions whose release failed, each with the time by which its lease has run out.
    stranded: Mutex<Vec<(Uuid, Uuid, Instant)>>,
    /// Held while leases are renewed or released, as two statements that each lock many rows could deadlock.
    upkeep: tokio::sync::Mutex<()>,
    renewing: Once,
}

impl Database {
    pub fn new(address: Address) -> Self {
        let (held, ended, stranded, upkeep) = Default::default();
        Self { pool: Pool::new(address), held, ended, stranded, upkeep, renewing: Once::new() }
    }

    pub fn lease_seconds(&self) -> f64 {
        self.pool.address.lease.as_secs_f64()
    }

    pub fn hold(self: &Arc<Self>, writer: Uuid, session: Uuid) {
        self.held.lock().insert(writer, session);
        self.renewing.call_once(|| drop(tokio::spawn(keep_renewing(Arc::downgrade(self), self.renewal_interval()))));
    }

    /// Starts the release. If that fails, the lease runs out by itself.
    pub fn let_go(self: &Arc<Self>, writer: Uuid) {
        let Some(session) = self.held.lock().remove(&writer) else { return };
        self.ended.lock().insert(writer, session);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let database = self.clone();
            runtime.spawn(async move { database.release().await });
        }
    }

    /// Releases what we have let go of, so that we never find `session` busy with ourselves, even after an outage.
    pub async fn release_for(&self, session: Uuid) {
        self.release().await;
        let own: Vec<_> = self.stranded.lock().extract_if(.., |(_, stranded, _)| *stranded == session).collect();
        if !own.is_empty() {
            self.ended.lock().extend(own.into_iter().map(|(writer, ..)| (writer, session)));
            self.release().await;
        }
    }

    /// Returns when every lease that was let go before the call has been released, or could not be.
    pub async fn release(&self) {
        if self.ended.lock().is_empty() {
            return;
        }
        let _upkeep = self.upkeep.lock().await;
        let (writers, sessions) = columns(&self.ended);
        if writers.is_empty() {
            return;
        }
        let parameters = [(&writers as _, Type::UUID_ARRAY), (&sessions as _, Type::UUID_ARRAY)];
        if let Err(failure) = self.pool.run_at_once(RELEASE, &parameters, self.renewal_interval()).await {
            tracing::warn!(%failure, "cannot release leases");
            let (now, mut stranded) = (Instant::now(), self.stranded.lock());
            stranded.retain(|(.., end)| *end > now);
            let end = now + self.pool.address.lease;
            stranded.extend(writers.iter().zip(&sessions).map(|(writer, session)| (*writer, *session, end)));
        }
        let mut ended = self.ended.lock();
        writers.iter().for_each(|writer| _ = ended.remove(writer));
    }

    /// One renewal can hang for this long, and the next still come in time.
    fn renewal_interval(&self) -> Duration {
        self.pool.address.lease / 3
    }

    async fn renew(&self) {
        let _upkeep = self.upkeep.lock().await;
        let ((writers, sessions), seconds) = (columns(&self.held), self.lease_seconds());
        if writers.is_empty() {
            return;
        }
        let parameters =
            [(&writers as _, Type::UUID_ARRAY), (&sessions as _, Type::UUID_ARRAY), (&seconds as _, Type::FLOAT8)];
        if let Err(failure) = self.pool.run_at_once(RENEW, &parameters, self.renewal_interval()).await {
            tracing::warn!(%failure, "cannot renew leases");
        }
    }
}

fn columns(leases: &Mutex<Leases>) -> (Vec<Uuid>, Vec<Uuid>) {
    leases.lock().iter().unzip()
}

async fn keep_renewing(database: Weak<Database>, interval: Duration) {
    let mut times = tokio::time::interval_at(tokio::time::Instant::now() + interval, interval);
    times.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        times.tick().await;
        let Some(database) = database.upgrade() else { return };
        database.renew().await;
    }
}
