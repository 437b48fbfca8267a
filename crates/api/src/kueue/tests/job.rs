//! The checks of a queued Job.

use k8s_openapi::api::batch::v1::Job;

use crate::kueue::validate_job;
use crate::testing::{assert_faults, yaml};

const QUEUED: &str = "labels: {K/queue-name: q}";
const PARTIAL: &str = "annotations: {K/job-min-parallelism: '2'}";
const SLICES: &str =
    "template: {metadata: {annotations: {K/podset-slice-required-topology: rack, K/podset-slice-size: '4'}}}";

/// `K/` stands for Kueue's prefix.
fn expand(text: &str) -> String {
    text.replace("K/", "kueue.x-k8s.io/")
}

fn job(metadata: &str, spec: &str) -> Job {
    yaml(&expand(&format!("{{metadata: {{{metadata}}}, spec: {{{spec}}}}}")))
}

#[track_caller]
fn check(new: &Job, old: Option<&Job>, fault: Option<&str>) {
    assert_faults(validate_job(new, old), fault.map(expand).as_deref().as_slice());
}

#[test]
fn labels_and_annotations_are_checked_at_creation() {
    let equal = "annotations: {K/job-completions-equal-parallelism: 'true'}";
    let too_high = "metadata.annotations[K/job-min-parallelism]: must be less than the pod count";
    let cases = [
        (QUEUED, "", None),
        ("labels: {K/queue-name: My_Queue}", "", Some("metadata.labels[K/queue-name]: must be a name")),
        ("labels: {K/max-exec-time-seconds: '0'}", "", Some("metadata.labels[K/max-exec-time-seconds]: must be")),
        (
            "annotations: {muster.dev/expected-runtime: 1d}",
            "",
            Some("metadata.annotations[muster.dev/expected-runtime]"),
        ),
        (PARTIAL, "parallelism: 3", None),
        (PARTIAL, "parallelism: 3, completions: 2", Some(too_high)),
        (PARTIAL, "", Some(too_high)),
        (equal, "parallelism: 2, completions: 2, completionMode: Indexed", None),
        (equal, "parallelism: 2, completions: 3, completionMode: Indexed", Some("spec.completions: must equal")),
        (equal, "", Some("metadata.annotations[K/job-completions-equal-parallelism]: needs the completionMode")),
    ];
    for (metadata, spec, fault) in cases {
        check(&job(metadata, spec), None, fault);
    }
}

#[test]
fn slices_must_leave_no_pod_over() {
    let sliced = |metadata, size| job(metadata, &format!("{size}, {SLICES}"));
    let fault =
        |what| format!("spec.template.metadata.annotations[K/podset-slice-size]: the slice size 4 must divide {what}");
    check(&sliced("", "parallelism: 9, completions: 8"), None, None);
    check(&sliced("", "parallelism: 9"), None, Some(&fault("the pod count 9, but leaves 1 over")));
    check(&sliced(PARTIAL, "parallelism: 8"), None, Some(&fault("the minimum parallelism 2")));
    check(&sliced(&PARTIAL.replace('2', "4"), "parallelism: 8"), None, None);
}

#[test]
fn an_elastic_job_cannot_be_bound_to_a_domain() {
    let spec = "template: {metadata: {annotations: {K/podset-required-topology: rack}}}";
    let fault = "spec.template.metadata.annotations: an elastic job cannot";
    check(&job("annotations: {K/elastic-job: 'true'}", spec), None, Some(fault));
}

#[test]
fn a_partial_admission_and_its_undoing_are_allowed() {
    let (waiting, running) = (job(PARTIAL, "parallelism: 5, suspend: true"), job(PARTIAL, "parallelism: 2"));
    check(&running, Some(&waiting), None);
    check(&waiting, Some(&running), None);
    check(&job(PARTIAL, "parallelism: 3"), Some(&running), Some("spec.parallelism: is immutable while"));
}

#[test]
fn some_labels_change_only_while_suspended() {
    let cases = [
        ("labels: {K/queue-name: other}", "metadata.labels[K/queue-name]: is immutable while the job is not suspended"),
        ("labels: {K/queue-name: q, K/priority-class: a}", "metadata.labels[K/priority-class]: can only be added"),
        ("labels: {K/queue-name: q, K/max-exec-time-seconds: '5'}", "metadata.labels[K/max-exec-time-seconds]: is"),
        ("labels: {K/queue-name: q, K/prebuilt-workload-name: w}", "metadata.labels[K/prebuilt-workload-name]: is"),
    ];
    for (metadata, fault) in cases {
        check(&job(metadata, "suspend: true"), Some(&job(QUEUED, "suspend: true")), None);
        check(&job(metadata, ""), Some(&job(QUEUED, "")), Some(fault));
    }
    let classed = job("labels: {K/priority-class: a}", "suspend: true");
    check(&job("", "suspend: true"), Some(&classed), Some("metadata.labels[K/priority-class]: cannot be removed"));
}

#[test]
fn old_faults_count_only_when_the_job_joins_a_queue() {
    let spec = format!("suspend: true, parallelism: 9, {SLICES}");
    check(&job(QUEUED, &spec), Some(&job(QUEUED, &spec)), None);
    check(&job(QUEUED, &spec), Some(&job("", &spec)), Some("spec.template.metadata.annotations"));
}
