//! Chooses one leader among the replicas, by compare-and-swap on a Lease.
//!
//! No two clocks are compared. A standby takes over once it has seen the Lease unchanged for its whole duration. The
//! leader stops writing two thirds of that after it sent its last renewal.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use muster_api::meta::annotation;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::aggregated::Relay;
use crate::api::{self, Api, FIELD_MANAGER, JSON};
use crate::fault::{Backoff, Fault};
use crate::fence::{Fence, Moment};
use crate::probes::Health;
use crate::watch::Marks;

pub const LEASE: &str = "muster";
/// On a released Lease, how far its last holder had got.
const MARKS: &str = "muster.dev/seen";
/// The port of the webhooks, on which the holder listens for as long as it lives.
const ADDRESS: &str = "muster.dev/address";
const SLOWEST_POLL: Duration = Duration::from_millis(500);
const SLOWEST_RENEWAL: Duration = Duration::from_secs(2);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

/// One unbroken spell as the leader.
#[derive(Debug)]
pub struct Term {
    pub fence: Fence,
    /// What the last leader had seen, if it handed over and all of its writes had landed.
    pub inheritance: Option<Marks>,
    /// The time between the fence's shutting and the earliest takeover.
    margin: Duration,
}

impl Term {
    /// How long a write that starts now has before anybody else could lead. `None` once the term is over.
    pub fn time_to_write(&self) -> Option<Duration> {
        self.fence.remaining().map(|open| open.saturating_add(self.margin))
    }
}

/// The current term, on the leader.
pub type Role = Option<Arc<Term>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bid {
    First,
    Later,
}

/// Where other replicas find this one.
#[derive(Clone, Copy)]
pub enum Reach {
    /// They are on the same machine.
    Loopback(SocketAddr),
    Pod(SocketAddr),
}

pub struct Election {
    api: Api,
    leases: String,
    /// The name of this process's pod, if it is in one.
    pod: Option<String>,
    identity: String,
    reach: Option<Reach>,
    relay: Arc<Relay>,
    duration: Duration,
    /// The Lease as last seen, and since when it has been so.
    seen: Option<(Lease, Instant)>,
    renewed: Instant,
    is_alone: bool,
    role: watch::Sender<Role>,
}

fn holder(lease: &Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}

fn address(lease: &Lease) -> Option<SocketAddr> {
    annotation(&lease.metadata, ADDRESS)?.parse().ok()
}

/// The path that lists the Leases of that name in all namespaces.
pub fn leases_everywhere() -> String {
    format!("/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name%3D{LEASE}")
}

/// Whether a Lease of that name is not somebody else's.
pub fn is_musters(lease: &serde_json::Value) -> bool {
    api::each(&lease["metadata"]["managedFields"]).any(|each| each["manager"] == FIELD_MANAGER)
}

/// Who holds a Lease that has not run out by this machine's clock.
pub fn live_holder(lease: serde_json::Value) -> Option<String> {
    let spec = serde_json::from_value::<Lease>(lease).ok()?.spec?;
    let age = Timestamp::now().duration_since(spec.renew_time?.0).as_secs();
    spec.holder_identity.filter(|holder| !holder.is_empty() && spec.lease_duration_seconds.map(i64::from) > Some(age))
}

/// An identity is a pod's or a machine's name, and a random number for the process.
fn place(identity: &str) -> Option<&str> {
    Some(identity.rsplit_once('_')?.0)
}

impl Election {
    /// `relay` is told where another replica leads.
    pub fn new(api: Api, namespace: &str, duration: Duration, reach: Option<Reach>, relay: Arc<Relay>) -> Self {
        let pod = std::env::var("POD_NAME").ok().filter(|name| !name.is_empty());
        let place = pod.clone().unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
        Self {
            api,
            leases: api::leases(namespace),
            pod,
            identity: format!("{place}_{:016x}", fastrand::u64(..)),
            reach,
            relay,
            duration,
            seen: None,
            renewed: Instant::now(),
            is_alone: false,
            role: watch::Sender::default(),
        }
    }

    pub fn roles(&self) -> watch::Receiver<Role> {
        self.role.subscribe()
    }

    /// Has whoever waits on [`Self::roles`] look up.
    pub fn wake_followers(&self) {
        self.role.send_modify(|_| {});
    }

    /// Leads from now on without a Lease.
    pub fn stand_alone(&mut self) {
        self.is_alone = true;
        self.role.send_replace(Some(Arc::new(Term {
            fence: Fence::endless(),
            inheritance: None,
            margin: Duration::ZERO,
        })));
    }

    /// Makes the first bid, and fails if the server will not have it.
    pub async fn enter(&mut self) -> Result<(), Fault> {
        let mut backoff = Backoff::default();
        loop {
            match self.contend(Bid::First).await {
                Err(fault) if fault.is_passing() => self.outlast(&fault, &mut backoff).await,
                outcome => return outcome,
            }
        }
    }

    async fn outlast(&self, fault: &Fault, backoff: &mut Backoff) {
        if backoff.is_newsworthy() {
            tracing::warn!(cause = %fault, "cannot read or renew the Lease");
        }
        // A leader cannot afford to wait long.
        sleep(backoff.after(fault).min(self.duration / 10)).await;
    }

    /// Leads when it can, for as long as the scheduler is alive to. It may be cancelled.
    pub async fn campaign(&mut self, health: &Health) -> std::convert::Infallible {
        let mut backoff = Backoff::default();
        loop {
            sleep((self.duration / 30).min(SLOWEST_POLL)).await;
            if self.role.send_if_modified(|role| role.take_if(|term| !term.fence.is_open()).is_some()) {
                tracing::warn!("no longer leading: the Lease was not renewed in time");
            }
            let is_fresh =
                self.role.borrow().is_some() && self.renewed.elapsed() < (self.duration / 6).min(SLOWEST_RENEWAL);
            if is_fresh || self.is_alone || !health.is_alive() {
                continue;
            }
            match self.contend(Bid::Later).await {
                Ok(()) => backoff = Backoff::default(),
                Err(fault) => self.outlast(&fault, &mut backoff).await,
            }
        }
    }

    /// Takes or renews the Lease if it may.
    async fn contend(&mut self, bid: Bid) -> Result<(), Fault> {
        let is_first = bid == Bid::First;
        let lease = self.read().await?;
        let unchanged_for = self.seen.as_ref().map(|(_, since)| since.elapsed()).unwrap_or_default();
        let duration = lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
        let is_deleted_under_us = lease.metadata.uid.is_none() && self.role.borrow().is_some();
        let is_ours = holder(&lease) == self.identity || is_deleted_under_us;
        self.relay.follow(address(&lease).filter(|_| !is_ours));
        if !is_ours && self.step_down().is_some() {
            tracing::warn!(holder = holder(&lease), "no longer leading: the Lease was taken");
        }
        // A Lease that was deleted may have had a holder, who makes it anew at its next renewal.
        let is_vacant = holder(&lease).is_empty() && (is_first || lease.metadata.uid.is_some());
        let has_lapsed = unchanged_for >= duration.map_or(self.duration, Duration::from_secs);
        // The kubelet starts a pod's container again only once the last one has ended.
        let is_from_this_pod = is_first && self.pod.is_some() && place(holder(&lease)) == self.pod.as_deref();
        if is_ours || is_vacant || has_lapsed || is_from_this_pod || self.has_exited(&lease).await {
            return self.hold(lease).await;
        }
        if is_first {
            tracing::info!(leader = holder(&lease), "standing by");
        }
        Ok(())
    }

    async fn has_exited(&self, lease: &Lease) -> bool {
        let Some(Reach::Loopback(own)) = self.reach else { return false };
        let is_here = place(holder(lease)) == place(&self.identity);
        let Some(address) = address(lease).filter(|address| is_here && address.ip().is_loopback()) else {
            return false;
        };
        let outcome = timeout(SLOWEST_POLL, TcpStream::connect(address)).await;
        address == own || matches!(outcome, Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused)
    }

    /// One that does not exist is blank.
    async fn read(&mut self) -> Result<Lease, Fault> {
        let lease = match self.request(Method::GET, &format!("{}/{LEASE}", self.leases), None).await {
            Err(fault) if fault.is(404) => Lease::default(),
            outcome => outcome?,
        };
        if self.seen.as_ref().is_none_or(|(seen, _)| seen.metadata.resource_version != lease.metadata.resource_version)
        {
            self.seen = Some((lease.clone(), Instant::now()));
        }
        Ok(lease)
    }

    async fn hold(&mut self, mut lease: Lease) -> Result<(), Fault> {
        let inheritance = annotation(&lease.metadata, MARKS).and_then(|text| serde_json::from_str(text).ok());
        let (now, is_ours) = (MicroTime(Timestamp::now()), holder(&lease) == self.identity);
        let old = lease.spec.take().unwrap_or_default();
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: self.duration.as_secs().try_into().ok(),
            acquire_time: old.acquire_time.filter(|_| is_ours).or(Some(now.clone())),
            renew_time: Some(now),
            lease_transitions: Some(old.lease_transitions.map_or(0, |count| count.saturating_add((!is_ours).into()))),
            ..LeaseSpec::default()
        });
        let sent = Moment::now();
        match self
            .write(lease, self.reach.map(|(Reach::Loopback(it) | Reach::Pod(it))| (ADDRESS, it.to_string())))
            .await
        {
            Err(fault) if fault.is(409) => return Ok(()),
            outcome => outcome?,
        }
        self.renewed = Instant::now();
        self.relay.follow(None);
        self.role.send_if_modified(|role| {
            if let Some(term) = role {
                term.fence.renew(sent);
                return false;
            }
            tracing::info!(identity = self.identity, "leading");
            let margin = self.duration / 3;
            *role = Some(Arc::new(Term { fence: Fence::new(sent, self.duration - margin), inheritance, margin }));
            true
        });
        Ok(())
    }

    /// Ends the term, and lets another replica take over at once.
    pub async fn release(&mut self, marks: Option<Marks>) {
        self.step_down();
        if self.is_alone {
            return;
        }
        let note = marks.map(|marks| (MARKS, json!(marks).to_string()));
        let release = async {
            loop {
                let mut lease = self.read().await?;
                if holder(&lease) != self.identity {
                    return Ok(());
                }
                lease.spec.get_or_insert_default().holder_identity = None;
                // A renewal that was cut short may land in between.
                match self.write(lease, note.clone()).await {
                    Err(fault) if fault.is(409) => {}
                    outcome => return outcome,
                }
            }
        };
        if let Err(fault) = api::within(RELEASE_TIMEOUT, release).await {
            tracing::warn!(cause = %fault, "cannot release the Lease");
        }
    }

    /// The resource version in `lease` makes it a compare-and-swap.
    async fn write(&mut self, mut lease: Lease, note: Option<(&str, String)>) -> Result<(), Fault> {
        let annotations = lease.metadata.annotations.get_or_insert_default();
        annotations.retain(|key, _| key != MARKS && key != ADDRESS);
        annotations.extend(note.map(|(key, text)| (key.to_owned(), text)));
        lease.metadata.name = Some(LEASE.to_owned());
        let (method, tail) = match lease.metadata.uid {
            Some(_) => (Method::PUT, format!("/{LEASE}")),
            None => (Method::POST, String::new()),
        };
        let path = format!("{}{tail}?fieldManager={FIELD_MANAGER}", self.leases);
        self.seen = Some((self.request(method, &path, Some(&lease)).await?, Instant::now()));
        Ok(())
    }

    /// A request that hangs must leave time for another before the deadline.
    async fn request(&self, method: Method, path: &str, lease: Option<&Lease>) -> Result<Lease, Fault> {
        let body = lease.map(|lease| json!(lease));
        let reply = api::within(self.duration / 4, self.api.send(method, path, body.as_ref().map(|body| (JSON, body))));
        serde_json::from_str(&reply.await?).map_err(Fault::broken)
    }

    fn step_down(&self) -> Role {
        let term = self.role.borrow().clone()?;
        term.fence.shut();
        self.role.send_replace(None)
    }
}
