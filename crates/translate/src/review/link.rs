//! The review of what names a group of the gang API. A pod's scheduler cannot be changed later, so it is set here.

use muster_api::keys::{DEFAULT_SCHEDULER, SCHEDULER_NAME, is_musters};
use muster_api::kinds::Path;
use muster_api::kueue::keys::{PODSET_REQUIRED_TOPOLOGY, QUEUE_NAME};
use muster_api::upstream::link::{Carrier, JOB_SCHEDULING, Link, POD_GROUP};
use muster_api::upstream::{PodGroupSpec, group_of_job};
use muster_api::validation::{FieldError, is_object_name};
use muster_api::volcano::keys::GROUP_NAME;
use serde_json::Value;

use super::Review;
use crate::jobs::difference;
use crate::upstream::owner::pods_at_once;

const QUEUED: &str = "it names a queue, so it starts whole as a job of that, and a PodGroup's fields have no effect. To have both, label the PodGroup instead";

/// Gives Muster the pods that name a group, and keeps that name in an annotation, which no server drops.
pub fn review_links(object: &Value, old: Option<&Value>) -> Review {
    let Some(carrier) = Carrier::of_object(object) else { return Review::default() };
    let is_ours = |template: &Value| is_musters(template["spec"]["schedulerName"].as_str());
    // Most templates cannot change, so one that was not given to Muster when it was created is left as it is.
    if old.is_some_and(|old| {
        !carrier.api_version.starts_with("apps/")
            && !carrier.linked_templates(old).iter().any(|path| is_ours(path.get(old)))
    }) {
        return Review::default();
    }
    let (mut edited, mut review) = (object.clone(), Review::default());
    carrier.recover(&mut edited, old);
    let linked = carrier.linked_templates(&edited);
    for path in &linked {
        let field = path.then("spec").then("schedulerName");
        match field.get(&edited).as_str() {
            None | Some("" | DEFAULT_SCHEDULER) => field.set(&mut edited, SCHEDULER_NAME.into()),
            Some(SCHEDULER_NAME) => {}
            name if is_musters(name) && Link::of_template(path.get(&edited)).is_some() => {}
            Some(other) => review.warnings.push(format!("{field} is {other}, so Muster does not schedule its group")),
        }
        if let Some(link) = Link::of_template(path.get(&edited)).filter(|link| !is_object_name(&link.group)) {
            let cause = format_args!("{:?} cannot be the name of a PodGroup", link.group);
            review.faults.push(FieldError::new(path.then("spec").then("schedulingGroup"), cause));
        }
    }
    for path in carrier.jobs_of(&edited) {
        let (place, earlier) = (path.to_string(), old.map(|old| path.get(old)).filter(|it| it.is_object()));
        let fault = fault_of_job(path.get(&edited), earlier);
        review.faults.extend(fault.map(|fault| if place.is_empty() { fault } else { fault.under(&place) }));
    }
    if linked.is_empty() && carrier.kind != "Pod" && object["metadata"]["annotations"][POD_GROUP].is_string() {
        review.warnings.push(format!("the annotation {POD_GROUP} has no effect here, and belongs on the pod template"));
    }
    if !linked.is_empty() && object["metadata"]["labels"][QUEUE_NAME].is_string() {
        review.warnings.push(QUEUED.to_owned());
        carrier
            .jobs_of(&edited)
            .iter()
            .filter(|_| old.is_none())
            .for_each(|job| _ = require_topology(job, &mut edited));
    }
    Review { patch: difference(object, &edited), ..review }
}

/// Whether Muster will place all of an object's pods in groups, which then have the default queue in its place.
pub(super) fn is_all_in_groups(object: &Value) -> bool {
    let Some(carrier) = Carrier::of_object(object) else { return false };
    let mut object = object.clone();
    carrier.recover(&mut object, None);
    let is_ours = |template: &Value| {
        matches!(template["spec"]["schedulerName"].as_str(), None | Some("" | DEFAULT_SCHEDULER | SCHEDULER_NAME))
            && template["metadata"]["annotations"][GROUP_NAME].is_null()
    };
    let ours = carrier.linked_templates(&object).iter().filter(|path| is_ours(path.get(&object))).count();
    ours > 0 && ours == carrier.templates_of(&object).len()
}

fn group_of(job: &Value) -> Option<Result<PodGroupSpec, FieldError>> {
    Some(group_of_job(job["metadata"]["annotations"][JOB_SCHEDULING].as_str()?, pods_at_once(&job["spec"])))
}

/// What was wrong before is no reason to refuse an update.
fn fault_of_job(job: &Value, old: Option<&Value>) -> Option<FieldError> {
    let but_for_its_size = |mut spec: PodGroupSpec| {
        spec.scheduling_policy.gang.iter_mut().for_each(|gang| gang.min_count = 0);
        spec
    };
    match (group_of(job)?, old.and_then(group_of)) {
        (_, Some(Err(_))) | (Ok(_), None) => None,
        (Err(fault), _) => Some(fault),
        (Ok(new), Some(Ok(old))) => (job["kind"] == "Job" && but_for_its_size(new) != but_for_its_size(old))
            .then(|| FieldError::new("spec.scheduling", "is immutable, but for schedulingPolicy.gang.minCount")),
    }
}

/// Says the topology of a Job's group in the way that its queue reads.
fn require_topology(job: &Path, object: &mut Value) -> Option<()> {
    let key = group_of(job.get(object))?.ok()?.settings().topology_key()?.to_owned();
    let annotation = job.join(&Path::of(["spec", "template", "metadata", "annotations", PODSET_REQUIRED_TOPOLOGY]));
    annotation.get(object).is_null().then(|| annotation.set(object, key.into()))
}
