//! The review of what names a group of the gang API. A pod's scheduler cannot be changed later, so it is set here.

use muster_api::keys::{SCHEDULER_NAME, is_musters};
use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::upstream::group_of_job;
use muster_api::upstream::link::{Carrier, JOB_SCHEDULING, Link};
use muster_api::validation::{FieldError, is_object_name};
use serde_json::Value;

use super::Review;
use crate::jobs::difference;
use crate::upstream::owner::pods_at_once;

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
            None | Some("" | "default-scheduler") => field.set(&mut edited, SCHEDULER_NAME.into()),
            name if is_musters(name) => {}
            Some(other) => review.warnings.push(format!("{field} is {other}, so Muster does not schedule its group")),
        }
        if let Some(link) = Link::of_template(path.get(&edited)).filter(|link| !is_object_name(&link.group)) {
            let cause = format_args!("{:?} cannot be the name of a PodGroup", link.group);
            review.faults.push(FieldError::new(path.then("spec").then("schedulingGroup"), cause));
        }
    }
    for path in carrier.jobs_of(&edited) {
        let job = path.get(&edited);
        let described = job["metadata"]["annotations"][JOB_SCHEDULING].as_str();
        let fault = described.and_then(|text| group_of_job(text, pods_at_once(&job["spec"])).err());
        let place = path.to_string();
        review.faults.extend(fault.map(|fault| if place.is_empty() { fault } else { fault.under(&place) }));
    }
    if !linked.is_empty() && object["metadata"]["labels"][QUEUE_NAME].is_string() {
        let warning = "it names a queue, so it is scheduled as a job of that and its group has no effect. To have both, label the PodGroup";
        review.warnings.push(warning.to_owned());
    }
    Review { patch: difference(object, &edited), ..review }
}
