//! Reads a cluster once, with plain lists. It writes nothing, and needs nothing of Muster's there.

use std::collections::HashSet;

use http::Method;
use muster_api::kinds::group_of;
use muster_api::upstream;
use muster_reconcile::KindNames;
use serde_json::Value;

use crate::api::{self, Api};
use crate::{Error, Fault};

/// What a cluster held.
#[derive(Debug, Default)]
pub struct Survey {
    /// Whole objects, each with its `apiVersion` and `kind`, in the order of their kinds.
    pub objects: Vec<Value>,
    /// The kinds that the server has, or may have, and did not show, each with the cause.
    pub unread: Vec<(KindNames, String)>,
}

impl Survey {
    /// Lists each kind in its namespace, or everywhere if it has none. A kind that the server lacks is skipped.
    pub async fn take(api: &Api, kinds: &[(KindNames, Option<&str>)]) -> Result<Self, Error> {
        let served = Served::find(api).await?;
        let (mut survey, mut seen) = (Self::default(), HashSet::new());
        for &(names, namespace) in kinds {
            let group = group_of(names.api_version);
            if !served.has(names) {
                survey.unread.extend(served.mismatch(names).map(|cause| (names, cause)));
                continue;
            }
            match list(api, names, namespace).await {
                Ok(mut objects) => {
                    // One object of the gang API may show in several versions.
                    objects.retain(|it| it["metadata"]["uid"].as_str().is_none_or(|uid| seen.insert(uid.to_owned())));
                    survey.objects.extend(objects);
                }
                Err(fault) if fault.is(404) => {}
                Err(fault) if fault.is(403) || (fault.is(503) && group == upstream::GROUP) => {
                    survey.unread.push((names, fault.to_string()));
                }
                Err(fault) => {
                    return Err(Error::doing(format!("list {} of {}", names.plural, names.api_version))(fault));
                }
            }
        }
        Ok(survey)
    }
}

/// The versions of the server's API groups.
pub(crate) struct Served(Vec<String>);

impl Served {
    pub async fn find(api: &Api) -> Result<Self, Error> {
        let groups = get(api, "/apis").await.map_err(Error::doing("list the server's APIs"))?;
        let versions = api::each(&groups["groups"]).flat_map(|group| api::each(&group["versions"]));
        Ok(Self(versions.filter_map(|version| version["groupVersion"].as_str()).map(str::to_owned).collect()))
    }

    pub fn has(&self, names: KindNames) -> bool {
        group_of(names.api_version).is_empty() || self.0.iter().any(|version| version == names.api_version)
    }

    /// Says so if the kind's objects may exist in a version that Muster does not read.
    pub fn mismatch(&self, names: KindNames) -> Option<String> {
        let group = group_of(names.api_version);
        // Kubeflow's operators, DRA and Kubernetes' gang API have other kinds in a group's other versions.
        let is_comparable = !self.has(names) && ![upstream::GROUP, "kubeflow.org", "resource.k8s.io"].contains(&group);
        let other = self.0.iter().find(|version| is_comparable && group_of(version) == group)?;
        Some(format!("the server has {other}, and Muster reads {}", names.api_version))
    }
}

/// An aggregated API whose server is down answers 503 for as long as it is, so that is not waited out.
pub(crate) async fn get(api: &Api, path: &str) -> Result<Value, Fault> {
    match api.ask(Method::GET, path, None).await {
        Err(fault) if fault.is_passing() && !fault.is(503) => api.insist(Method::GET, path, None).await,
        reply => reply,
    }
}

/// Whole objects, page by page.
pub(crate) async fn list(api: &Api, names: KindNames, namespace: Option<&str>) -> Result<Vec<Value>, Fault> {
    let (path, mut objects, mut token) =
        (api::path_of(names, namespace.unwrap_or_default()), Vec::new(), String::new());
    loop {
        let mut page = get(api, &api::page(&format!("{path}?"), &token)).await?;
        for item in
            page.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().filter(|it| it.is_object())
        {
            (item["apiVersion"], item["kind"]) = (names.api_version.into(), names.kind.into());
            item["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
            objects.push(item.take());
        }
        match page["metadata"]["continue"].as_str() {
            None | Some("") => return Ok(objects),
            Some(more) => token = more.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_reconcile::Kind;

    use super::*;

    #[test]
    fn only_a_group_that_is_served_in_other_versions_is_a_mismatch() {
        let of = |versions: &[&str]| {
            let served = Served(versions.iter().map(|version| format!("kueue.x-k8s.io/{version}")).collect());
            served.mismatch(Kind::ClusterQueue.names())
        };
        assert_eq!((of(&[]), of(&["v1beta1", "v1beta2"])), (None, None));
        let cause = "the server has kueue.x-k8s.io/v1beta1, and Muster reads kueue.x-k8s.io/v1beta2";
        assert_eq!(of(&["v1beta1"]).as_deref(), Some(cause));
    }
}
