//! Offers each job, alone, to a reconciler that has the queues and the nodes and nothing that runs.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::is_musters;
use muster_api::kinds::JobKind;
use muster_api::kueue::Workload;
use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::untyped::each;
use muster_api::upstream::link::Link;
use muster_api::upstream::{Edition, GangKind};
use muster_api::validation::Validate;
use muster_api::volcano::keys::{DEFAULT_QUEUE, GROUP_NAME};
use muster_engine::{Blocker, ClaimFault, GangSpec, Group, Member, Misfit, Mode, Name, Reason, Time};
use muster_reconcile::{Event, Key, Kind, Object, Reconciler};
use muster_translate::jobs::{QueuedJob, kinds, workload};
use muster_translate::obstacle::Obstacle;
use muster_translate::review::Routes;
use muster_translate::wording::Explanation;
use muster_translate::{gang, terms, volcano};
use serde::Deserialize;
use serde_json::{Value, json};

use super::references::versions;
use super::templates;
use crate::input::Item;
use crate::schema::below;
use crate::spelling::suggest;
use crate::{Code, Finding, Input};

const NOW: Time = Time(0);
const SETTING: [Kind; 17] = [
    Kind::Namespace,
    Kind::LimitRange,
    Kind::RuntimeClass,
    Kind::PriorityClass,
    Kind::PersistentVolumeClaim,
    Kind::PersistentVolume,
    Kind::CSINode,
    Kind::ResourceFlavor,
    Kind::Topology,
    Kind::Cohort,
    Kind::ClusterQueue,
    Kind::LocalQueue,
    Kind::WorkloadPriorityClass,
    Kind::AdmissionCheck,
    Kind::ProvisioningRequestConfig,
    Kind::Queue,
    Kind::HyperNode,
];

/// By ClusterQueue, the priorities of its jobs.
pub type Priorities = BTreeMap<Name, BTreeSet<i32>>;

struct Bench<'a> {
    input: &'a Input,
    reconciler: Reconciler,
    has_nodes: bool,
    routes: Routes,
}

/// The least of a job that must start together.
struct Candidate {
    workload: Workload,
    job: Option<QueuedJob>,
    /// That of Volcano, which counts if the Workload names no LocalQueue.
    volcano_queue: Option<String>,
}

pub fn check(input: &Input, found: &mut Vec<Finding>) -> Priorities {
    let (mut bench, mut priorities) = (Bench::new(input), Priorities::new());
    for item in input.items.iter().filter(|item| !input.is_passed_over(item)) {
        for candidate in item.current_kind().map(|kind| bench.candidates(item, kind)).unwrap_or_default() {
            let local = candidate.workload.spec.queue_name.as_deref().filter(|name| !name.is_empty());
            let queue = match local.map(|name| input.get(Kind::LocalQueue, &item.key.sibling(name))) {
                Some(local) => {
                    let Some(name) = local.and_then(|it| it.value["spec"]["clusterQueue"].as_str()) else { continue };
                    priorities.entry(name.into()).or_default().insert(candidate.workload.spec.priority.unwrap_or(0));
                    Some(name.into())
                }
                None if bench.has_nodes => candidate.volcano_queue.as_deref().map(volcano::account),
                None => continue,
            };
            found.extend(bench.offer(item, &candidate, queue));
        }
    }
    priorities
}

/// A node as it is when nothing is wrong with it, as a cordon or an outage will pass.
fn healthy(node: &Value) -> Value {
    let is_lasting = |taint: &&Value| !taint["key"].as_str().is_some_and(|key| key.starts_with("node.kubernetes.io/"));
    let taints: Vec<&Value> = each(&node["spec"]["taints"]).filter(is_lasting).collect();
    json!({"metadata": node["metadata"], "spec": {"taints": taints}, "status": {"allocatable": node["status"]["allocatable"]}})
}

impl<'a> Bench<'a> {
    fn new(input: &'a Input) -> Self {
        let mut reconciler = Reconciler::new(input.config.clone()).unobserved();
        Kind::OF_VOLCANO.iter().for_each(|kind| reconciler.handle(Event::Served(*kind, true), NOW));
        let mut has_nodes = false;
        for node in input.nodes().filter_map(|node| Kind::Node.parse(&healthy(&node).to_string()).ok()) {
            has_nodes = true;
            reconciler.handle(Event::Applied(node), NOW);
        }
        for kind in SETTING.into_iter().chain(Kind::OF_CLAIMS.iter().copied()) {
            for item in input.of(kind).filter(|item| item.current_kind().is_some()) {
                if let Ok(object) = kind.parse(&item.value.to_string()) {
                    reconciler.handle(Event::Applied(object), NOW);
                }
            }
        }
        // Volcano's Queues reach the engine only once there is a PodGroup.
        let group = json!({"metadata": {"name": "lint", "namespace": "default", "uid": "lint"}, "spec": {}});
        Kind::PodGroup.parse(&group.to_string()).into_iter().for_each(|it| reconciler.handle(Event::Applied(it), NOW));
        reconciler.handle(Event::Synced, NOW);
        reconciler.decide(NOW);
        Self { routes: reconciler.routes().unwrap_or_default(), input, reconciler, has_nodes }
    }

    fn candidates(&self, item: &Item, kind: Kind) -> Vec<Candidate> {
        let is_queued = item.value["metadata"]["labels"][QUEUE_NAME].is_string();
        let is_gated = matches!(kind, Kind::OtherJob(kind) if kind.is_gated());
        if !matches!(kind, Kind::Workload | Kind::Job | Kind::VolcanoJob | Kind::OtherJob(_) | Kind::Pod) {
            return Vec::new();
        } else if kind == Kind::Pod || (!is_queued && kind != Kind::Workload && kind != Kind::VolcanoJob) {
            return self.by_template(item);
        }
        let of_job = |job: QueuedJob, volcano_queue| {
            let (workload, _) = workload::wanted(&job, None, &self.input.config, self.reconciler.surroundings());
            job.obstacle.is_none().then_some(Candidate { workload, job: Some(job), volcano_queue })
        };
        match (kind.parse(&item.value.to_string()), kind) {
            // What follows takes validity for granted, as the scheduler checks it first.
            (Ok(Object::Workload(workload)), _) if !workload.faults().is_empty() => Vec::new(),
            (Ok(Object::VolcanoJob(job)), _) if !job.faults().is_empty() => Vec::new(),
            (Ok(Object::Workload(workload)), _) => {
                vec![Candidate { workload: *workload, job: None, volcano_queue: None }]
            }
            (Ok(Object::Job(job)), _) => of_job(kinds::batch::read(*job), None).into_iter().collect(),
            // One that may start in part needs no particular pod.
            (Ok(Object::VolcanoJob(job)), _) if is_queued || job.spec.minimum() >= job.spec.size() => {
                of_job(kinds::volcano::read(&job, true), Some(job.spec.queue().to_owned())).into_iter().collect()
            }
            (Ok(Object::Untyped(_, metadata, object)), Kind::OtherJob(kind)) => {
                let jobs = self.read(kind, &metadata, &object);
                if jobs.is_empty() && is_gated {
                    return self.by_template(item);
                }
                // The replicas of one object are alike.
                jobs.into_iter().take(1).filter_map(|job| of_job(job, None)).collect()
            }
            _ => self.by_template(item),
        }
    }

    fn read(&self, kind: JobKind, metadata: &ObjectMeta, object: &Value) -> Vec<QueuedJob> {
        let runtime = |namespace: Option<&str>, name: &str| {
            let kind = if namespace.is_some() { Kind::TrainingRuntime } else { Kind::ClusterTrainingRuntime };
            Some(self.input.get(kind, &Key::new(namespace.unwrap_or_default(), name))?.value["spec"].clone())
        };
        kinds::read(kind, metadata, object, &runtime)
    }

    /// One pod of each template, or as many as the group of a Job's pods needs.
    fn by_template(&self, item: &Item) -> Vec<Candidate> {
        let (value, spec) = (&item.value, &item.value["spec"]);
        let candidate = |(_, template): (String, &Value)| {
            let group = self.group_of(item, template);
            let labelled = [value].into_iter().chain(group.map(|group| &group.value));
            let local = labelled.map(|it| &it["metadata"]["labels"][QUEUE_NAME]).find(|name| name.is_string());
            let is_ours = is_musters(template["spec"]["schedulerName"].as_str()) || item.kind == Some(Kind::VolcanoJob);
            let is_bound = item.kind == Some(Kind::Pod) && spec["nodeName"].is_string();
            if is_bound || !(is_ours || local.is_some() || group.is_some()) {
                return None;
            }
            let terms = group.map_or(spec, |group| &group.value["spec"]);
            let minimum = terms["minMember"].as_i64().or(terms["schedulingPolicy"]["gang"]["minCount"].as_i64());
            let count = minimum.zip(spec["parallelism"].as_i64()).map_or(1, |(minimum, pods)| minimum.min(pods).max(1));
            let template = json!({"metadata": template["metadata"], "spec": template["spec"]});
            let workload = json!({
                "metadata": {"name": &*item.key.name, "namespace": &*item.key.namespace},
                "spec": {"queueName": local, "podSets": [{"name": "main", "count": count, "template": template}]},
            });
            let volcano_queue =
                terms["queue"].as_str().filter(|name| !["", DEFAULT_QUEUE].contains(name)).map(String::from);
            Some(Candidate { workload: Workload::deserialize(&workload).ok()?, job: None, volcano_queue })
        };
        templates(item).into_iter().filter_map(candidate).collect()
    }

    fn group_of(&self, item: &Item, template: &Value) -> Option<&'a Item> {
        if let Some(name) = template["metadata"]["annotations"][GROUP_NAME].as_str() {
            return self.input.get(Kind::PodGroup, &item.key.sibling(name));
        }
        let key = item.key.sibling(&Link::of_template(template)?.group);
        versions(Kind::Upstream(Edition::Muster, GangKind::PodGroup))
            .into_iter()
            .find_map(|it| self.input.get(it, &key))
    }

    fn offer(
        &mut self,
        item: &Item,
        Candidate { workload, job, .. }: &Candidate,
        queue: Option<Name>,
    ) -> Option<Finding> {
        let mut pods = gang::pods(workload, job.as_ref(), &self.input.config, self.reconciler.surroundings());
        if let Some(obstacle) = pods.obstacle {
            let finding = || {
                Finding::error(
                    Code::NeverFits,
                    Explanation::of_obstacle(&obstacle).message,
                    "change the request, or the LimitRange",
                )
            };
            return matches!(obstacle, Obstacle::OutOfRange { .. }).then(|| item.at("spec", finding()));
        }
        if workload.spec.queue_name.as_deref().is_none_or(str::is_empty) {
            charge_only_what_is_limited(&mut pods.root);
        }
        // Drivers and provisioners make what files do not show.
        let is_known = self.input.is_live() || pods.root.pod_sets().iter().all(|set| set.shape.wants.is_empty());
        let local = workload.spec.queue_name.as_deref().unwrap_or_default();
        let is_remote = self.routes.0.get(&(item.key.namespace.clone(), local.into())) == Some(&true);
        let (mode, name) = (
            if self.has_nodes && is_known && !is_remote { Mode::Nodes } else { Mode::Quota },
            queue.clone().unwrap_or_default(),
        );
        let terms = terms::of_workload(workload, None, None, (None, None));
        let spec = GangSpec { queue, priority: 0, queued_at: NOW, mode, root: pods.root, terms };
        let gang = self.reconciler.add_guest(spec, NOW);
        self.reconciler.decide(NOW);
        let reason = self.reconciler.engine().reason(gang);
        self.reconciler.remove_guest(gang, NOW);
        self.reconciler.take_guest_news();
        self.judge(item, &reason?, &name)
    }

    /// A queue's own faults are reported on the queue, and not on each of its jobs.
    fn judge(&self, item: &Item, reason: &Reason, queue: &str) -> Option<Finding> {
        let cause = Explanation::of_reason(reason, queue).message;
        let fix = match reason {
            Reason::Uncovered { resource, .. } => {
                let groups = &self.input.get(Kind::ClusterQueue, &Key::global(queue))?.value["spec"]["resourceGroups"];
                let covered = each(groups).flat_map(|it| each(&it["coveredResources"])).filter_map(Value::as_str);
                let fix = suggest(
                    resource,
                    covered,
                    &format!(
                        "give ClusterQueue {queue} quota for it, drop the request, or pass the --config that exempts it"
                    ),
                );
                return Some(item.at(request_of(item, resource), Finding::error(Code::UncoveredResource, cause, fix)));
            }
            Reason::TooLarge { .. } => "split it into smaller jobs",
            Reason::Unfit(all) => {
                all.iter().map(|it| self.remedy(&it.misfit, queue)).collect::<Option<Vec<_>>>()?.first().copied()?
            }
            _ => return None,
        };
        Some(item.at(
            "spec",
            Finding::error(Code::NeverFits, format_args!("it would not start on an empty cluster. {cause}"), fix),
        ))
    }

    /// Whether the files put the queue in a cohort and have nothing else of that cohort.
    fn may_have_unseen_lenders(&self, queue: &str) -> bool {
        let input = self.input;
        let cohort_of = |item: &'a Item| item.value["spec"]["cohortName"].as_str().filter(|it| !it.is_empty());
        let cohort = input.get(Kind::ClusterQueue, &Key::global(queue)).and_then(cohort_of);
        cohort.is_some_and(|name| {
            !input.is_live()
                && input.get(Kind::Cohort, &Key::global(name)).is_none()
                && input.of(Kind::ClusterQueue).all(|it| *it.key.name == *queue || cohort_of(it) != cohort)
        })
    }

    /// `None` if the input does not show that the misfit will last.
    fn remedy(&self, misfit: &Misfit, queue: &str) -> Option<&'static str> {
        match misfit {
            Misfit::Room(_) | Misfit::Arrangement { .. } => {
                self.has_nodes.then_some("ask for fewer or smaller pods, loosen where they may run, or add nodes")
            }
            Misfit::AboveMaximum { .. } => {
                (!self.may_have_unseen_lenders(queue)).then_some("ask for less, or raise the quota")
            }
            Misfit::Cap { wanted, cap, .. } => {
                (wanted > cap).then_some("ask for less, or raise the cap of the LocalQueue")
            }
            Misfit::Taint(_) => Some("add a toleration to the pods, or to the flavor"),
            Misfit::Labels => Some("change the node selector, or use a queue with such a flavor"),
            Misfit::NoTopology | Misfit::NoLevel(_) | Misfit::TopologyOnly => {
                Some("ask for a level of the flavor's Topology, or give the flavor one that has it")
            }
            Misfit::Blocked(Blocker::DeviceClaim(_, ClaimFault::Invalid(_) | ClaimFault::Crowded(_))) => {
                Some("change the claim")
            }
            Misfit::Blocked(_) | Misfit::SearchLimit { .. } | Misfit::Quota { .. } => None,
        }
    }
}

/// Outside Kueue's queues, a resource with no quota has no limit.
fn charge_only_what_is_limited(group: &mut Group) {
    for member in &mut group.members {
        match member {
            Member::Group(group) => charge_only_what_is_limited(group),
            Member::Pods(set) => (set.charge, set.charge_if_covered) = (Default::default(), set.shape.request.clone()),
        }
    }
}

/// The first field that asks for a resource.
fn request_of(item: &Item, resource: &str) -> String {
    let within = |(path, template): (String, &Value)| {
        each(&template["spec"]["containers"]).enumerate().find_map(|(index, container)| {
            let list =
                ["requests", "limits"].into_iter().find(|list| container["resources"][list].get(resource).is_some())?;
            Some(below(&path, &format!("spec.containers[{index}].resources.{list}[{resource}]")))
        })
    };
    templates(item).into_iter().find_map(within).unwrap_or_else(|| "spec".to_owned())
}
