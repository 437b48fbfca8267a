//! Who asks, and what the API server would let them read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::FromRequestParts;
use futures::future::try_join_all;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use muster_api::kinds::group_of;
use muster_insight::{Shelf, Sight};
use muster_reconcile::{Key, Target};
use percent_encoding::percent_decode_str;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::aggregated::refusal::Refusal;
use crate::api::{Api, JSON};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
/// Of the headers in which the API server names the user.
pub const PREFIX: &str = "x-remote-";
/// So long a verdict is kept.
const MEMORY: Duration = Duration::from_secs(5);
const MOST_VERDICTS: usize = 10_000;
/// So many reviews may be under way, so that they never crowd out the scheduler's writes.
const MOST_REVIEWS: usize = 8;

/// As the API server names them to whoever it passes a call to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct User {
    pub name: String,
    uid: String,
    groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let nobody = || Refusal::new(StatusCode::UNAUTHORIZED, "the call names no user");
        let text = |value: &HeaderValue| String::from_utf8(value.as_bytes().to_vec()).map_err(|_| nobody());
        let mut user = Self::default();
        for (field, value) in
            parts.headers.iter().filter_map(|(name, it)| Some((name.as_str().strip_prefix(PREFIX)?, it)))
        {
            match (field, field.strip_prefix("extra-")) {
                ("user", _) => user.name = text(value)?,
                ("uid", _) => user.uid = text(value)?,
                ("group", _) => user.groups.push(text(value)?),
                (_, Some(key)) => {
                    user.extra.entry(percent_decode_str(key).decode_utf8_lossy().into()).or_default().push(text(value)?)
                }
                _ => {}
            }
        }
        if user.name.is_empty() { Err(nobody()) } else { Ok(user) }
    }
}

/// Whether it is granted, and since when that is known. An empty name stands for listing all.
type Verdicts = BTreeMap<(Arc<User>, Target), (bool, Instant)>;

pub struct Authority {
    api: Api,
    verdicts: Mutex<Verdicts>,
    reviews: Semaphore,
}

impl Authority {
    pub fn new(api: Api) -> Self {
        Self { api, verdicts: Mutex::default(), reviews: Semaphore::new(MOST_REVIEWS) }
    }

    /// Whether a user may get an object, or with an empty name list its kind.
    pub async fn allows(&self, user: &Arc<User>, target: &Target) -> Result<bool, Refusal> {
        let (case, verdicts) =
            ((user.clone(), target.clone()), || self.verdicts.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some((verdict, _)) = verdicts().get(&case).filter(|(_, since)| since.elapsed() < MEMORY) {
            return Ok(*verdict);
        }
        let (names, Key { namespace, name }) = (target.kind.names(), &target.key);
        let attributes = json!({
            "verb": if name.is_empty() { "list" } else { "get" }, "group": group_of(names.api_version),
            "version": names.api_version.rsplit('/').next(), "resource": names.plural, "namespace": &**namespace, "name": &**name,
        });
        let spec = json!({
            "user": user.name, "uid": user.uid, "groups": user.groups, "extra": user.extra, "resourceAttributes": attributes,
        });
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        let _turn = self.reviews.acquire().await;
        let verdict = self.api.ask(Method::POST, REVIEWS, Some((JSON, &review))).await?["status"]["allowed"] == true;
        let mut verdicts = verdicts();
        if verdicts.len() >= MOST_VERDICTS {
            verdicts.clear();
        }
        verdicts.insert(case, (verdict, Instant::now()));
        Ok(verdict)
    }

    /// Which of some shelves a user may list. Those of the whole cluster come first, as they may settle the others.
    pub async fn sight(&self, user: &Arc<User>, shelves: BTreeSet<Shelf>) -> Result<Sight, Refusal> {
        let (wide, mut narrow): (Vec<_>, Vec<_>) = shelves.into_iter().partition(|it| it.namespace.is_empty());
        let mut open = self.open_among(user, wide).await?;
        narrow.retain(|it| open.iter().all(|wide| wide.kind != it.kind));
        open.extend(self.open_among(user, narrow).await?);
        Ok(Sight::Only(open))
    }

    async fn open_among(&self, user: &Arc<User>, shelves: Vec<Shelf>) -> Result<BTreeSet<Shelf>, Refusal> {
        let review = |shelf: Shelf| async move {
            let is_open = self.allows(user, &shelf.kind.at(&Key::new(&shelf.namespace, ""))).await?;
            Ok::<_, Refusal>(is_open.then_some(shelf))
        };
        Ok(try_join_all(shelves.into_iter().map(review)).await?.into_iter().flatten().collect())
    }
}
