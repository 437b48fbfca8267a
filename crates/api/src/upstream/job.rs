//! A Job's own description of its group.

use serde::Deserialize;
use serde_json::Value;

use super::link::{Carrier, JOB_FIELD, JOB_SCHEDULING};
use super::{Chosen, Constraints, DisruptionMode, PodGang, PodGroupSpec, Policy, ResourceClaim, identify};
use crate::document;
use crate::validation::{FieldError, Validate};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scheduling {
    scheduling_policy: Option<Policy<Gang>>,
    scheduling_constraints: Option<Constraints>,
    disruption_mode: Option<DisruptionMode>,
    #[serde(default)]
    resource_claims: Vec<ResourceClaim>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gang {
    min_count: Option<i32>,
}

fn parse(text: &str) -> Result<Scheduling, FieldError> {
    let documents = document::parse("its text", text.as_bytes()).map_err(|cause| FieldError::new("", cause))?;
    let [only] = &documents[..] else { return Err(FieldError::new("", "must be one mapping")) };
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path| _ = unknown.get_or_insert(path.to_string().replace(".?", ""));
    let scheduling = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&only.value, &mut note));
    let scheduling = scheduling.map_err(|error| FieldError::new(error.path(), error.inner()))?;
    unknown.map_or(Ok(scheduling), |field| Err(FieldError::new(field, "is not a known field")))
}

/// The group that a Job's `spec.scheduling` describes, given as YAML or JSON. Its pods at once are the default minimum.
pub fn group_of_job(text: &str, pods: i32) -> Result<PodGroupSpec, FieldError> {
    let fault = |fault: FieldError| fault.under("spec.scheduling");
    let Scheduling { scheduling_policy, scheduling_constraints, disruption_mode, resource_claims } =
        parse(text).map_err(fault)?;
    let Policy { basic, gang } = scheduling_policy.unwrap_or(Policy { basic: Some(Chosen {}), gang: None });
    // A Job with no pods is paused, and its minimum is not wrong for that.
    let gang = gang.map(|gang| PodGang { min_count: gang.min_count.unwrap_or(pods.max(1)) });
    if gang.is_some_and(|gang| gang.min_count > pods && pods > 0) {
        let cause = format_args!("must not be above the {pods} pods that the Job runs at once");
        return Err(fault(FieldError::new("schedulingPolicy.gang.minCount", cause)));
    }
    let scheduling_policy = Policy { basic, gang };
    let spec = PodGroupSpec {
        scheduling_policy,
        scheduling_constraints,
        disruption_mode,
        resource_claims,
        ..Default::default()
    };
    spec.faults().into_iter().next().map_or(Ok(spec), |first| Err(fault(first)))
}

/// The node labels that keep together the groups that a manifest of any kind describes.
pub fn topology_keys(object: &Value) -> Vec<String> {
    let key = |spec: &Value| spec["schedulingConstraints"]["topology"][0]["key"].as_str().map(String::from);
    let jobs = Carrier::of_object(object).map(|carrier| carrier.jobs_of(object)).unwrap_or_default();
    let of_jobs = jobs.iter().map(|path| path.get(object)).filter_map(|job| {
        let annotated = || group_of_job(job["metadata"]["annotations"][JOB_SCHEDULING].as_str()?, 0).ok();
        key(&job["spec"][JOB_FIELD]).or_else(|| annotated()?.settings().topology_key().map(String::from))
    });
    identify(object).and_then(|_| key(&object["spec"])).into_iter().chain(of_jobs).collect()
}
