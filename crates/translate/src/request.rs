//! A pod's effective request, and what the API server will add to a template when it becomes a pod.

use k8s_openapi::api::core::v1::{Container, LimitRangeItem, Pod, PodSpec, ResourceRequirements};
use k8s_openapi::api::node::v1::RuntimeClass;
use muster_engine::Amount;

use crate::amounts::{self, Amounts, CPU, MEMORY, fill, merge, read};
use crate::obstacle::{Bound, Obstacle};

pub(crate) fn is_sidecar(container: &Container) -> bool {
    container.restart_policy.as_deref() == Some("Always")
}

fn requests(resources: Option<&ResourceRequirements>) -> Amounts {
    read(resources.and_then(|resources| resources.requests.as_ref()))
}

fn limits(resources: Option<&ResourceRequirements>) -> Amounts {
    read(resources.and_then(|resources| resources.limits.as_ref()))
}

/// The larger of the steady state and the peak of each init container beside the sidecars that started before it.
fn of_containers(spec: &PodSpec, each: impl Fn(&Container) -> Amounts) -> Amounts {
    let (mut steady, mut peak) = (Amounts::new(), Amounts::new());
    for container in spec.init_containers.iter().flatten() {
        let mut running = steady.clone();
        merge(&mut running, &each(container), Amount::saturating_add);
        merge(&mut peak, &running, Amount::max);
        if is_sidecar(container) {
            steady = running;
        }
    }
    spec.containers.iter().for_each(|container| merge(&mut steady, &each(container), Amount::saturating_add));
    merge(&mut steady, &peak, Amount::max);
    steady
}

fn pod_level(mut amounts: Amounts) -> Amounts {
    amounts.retain(|name, _| name == CPU || name == MEMORY || amounts::is_huge_pages(name));
    amounts
}

/// What a real pod takes. While it is being resized, that is the most of what it asks, has and was promised.
pub(crate) fn of_pod(pod: &Pod, spec: &PodSpec) -> Amounts {
    let status = pod.status.as_ref();
    let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
    let infeasible =
        conditions.any(|each| each.type_ == "PodResizePending" && each.reason.as_deref() == Some("Infeasible"));
    let mut request = of_containers(spec, |container| {
        let lists = status.into_iter().flat_map(|status| [&status.container_statuses, &status.init_container_statuses]);
        let actual = lists.flatten().flatten().find(|each| each.name == container.name && each.resources.is_some());
        let mut amounts =
            if infeasible && actual.is_some() { Amounts::new() } else { requests(container.resources.as_ref()) };
        if let Some(actual) = actual {
            merge(&mut amounts, &requests(actual.resources.as_ref()), Amount::max);
            merge(&mut amounts, &read(actual.allocated_resources.as_ref()), Amount::max);
        }
        amounts
    });
    request.extend(pod_level(requests(spec.resources.as_ref())));
    merge(&mut request, &read(spec.overhead.as_ref()), Amount::saturating_add);
    request
}

/// What a pod made from a template will take. As on a real pod, a container's limit stands in for a missing request
/// before any LimitRange default does, and a template cannot understate its RuntimeClass's overhead.
pub(crate) fn of_template(spec: &PodSpec, ranges: &[&LimitRangeItem], class: Option<&RuntimeClass>) -> Amounts {
    let mut request = of_containers(spec, |container| defaulted(container, ranges).0);
    fill(&mut request, pod_level(limits(spec.resources.as_ref())));
    request.extend(pod_level(requests(spec.resources.as_ref())));
    let mut overhead = read(spec.overhead.as_ref());
    merge(&mut overhead, &read(class.and_then(|class| class.overhead.as_ref()?.pod_fixed.as_ref())), Amount::max);
    merge(&mut request, &overhead, Amount::saturating_add);
    request
}

/// A container's requests and limits, once the API server has filled them in.
fn defaulted(container: &Container, ranges: &[&LimitRangeItem]) -> (Amounts, Amounts) {
    let (mut requests, mut limits) = (requests(container.resources.as_ref()), limits(container.resources.as_ref()));
    fill(&mut requests, limits.clone());
    for range in ranges.iter().filter(|range| range.type_ == "Container") {
        fill(&mut requests, read(range.default_request.as_ref()));
        fill(&mut limits, read(range.default.as_ref()));
    }
    fill(&mut requests, limits.clone());
    (requests, limits)
}

/// Finds a LimitRange bound for which the API server would refuse the pods, leaving their slots held for nothing.
pub(crate) fn check_ranges(spec: &PodSpec, ranges: &[&LimitRangeItem]) -> Result<(), Obstacle> {
    for range in ranges {
        let subjects = match range.type_.as_str() {
            "Container" => {
                let containers = spec.containers.iter().chain(spec.init_containers.iter().flatten());
                containers.map(|container| (Some(&container.name), defaulted(container, ranges))).collect()
            }
            "Pod" => {
                let requests = of_containers(spec, |container| defaulted(container, ranges).0);
                vec![(None, (requests, of_containers(spec, |container| defaulted(container, ranges).1)))]
            }
            _ => Vec::new(),
        };
        for (container, (requests, limits)) in subjects {
            for (resource, asked) in requests.into_iter().chain(limits) {
                let below = read(range.min.as_ref()).remove(&resource).filter(|min| asked < *min).map(Bound::Minimum);
                let above = read(range.max.as_ref()).remove(&resource).filter(|max| asked > *max).map(Bound::Maximum);
                if let Some(bound) = below.or(above) {
                    return Err(Obstacle::OutOfRange { container: container.cloned(), resource, asked, bound });
                }
            }
        }
    }
    Ok(())
}
