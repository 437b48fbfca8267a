//! What a tree of groups asks, with all that it refers to looked up.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kueue::{PriorityClassKind, keys};
use muster_api::timing::JobTiming;
use muster_api::upstream::{GangKind, GangObject, HIGHEST_PRIORITY, MOST_LEVELS, PreemptionPolicy};
use muster_api::validation::Validate;
use muster_engine::{Locality, Name, Resources, Temper};

use crate::gang::count;
use crate::group::billing::Billing;
use crate::group::member::Shelter;
use crate::group::rules::Rules;
use crate::group::tree::{Branch, BranchId, Content, Tree};
use crate::wording::GroupWait;
use crate::{Surroundings, meta, unsupported};

/// The objects of one namespace, and the labels of the nodes.
pub trait Forest {
    /// An object.
    fn get(&self, kind: GangKind, name: &str) -> Option<&GangObject>;
    /// The groups that name a parent.
    fn children(&self, parent: &str) -> Vec<(GangKind, &GangObject)>;
    /// How many pods of a PodGroup are known never to be needed again.
    fn settled(&self, group: &str) -> u32;
    /// The value of the highest class that a group may name.
    fn highest_priority(&self) -> Option<i32>;
    /// How many values the nodes have of a label, counted no further than `most`.
    fn domains(&self, key: &str, most: usize) -> usize;
}

/// A tree, as it was read.
pub struct Reading {
    /// What it asks, charged to nobody.
    pub rules: Rules,
    /// The LocalQueue that it names.
    pub queue: Option<String>,
    /// Whether the obstacle in its rules is that it is no valid tree.
    pub is_invalid: bool,
}

struct Reader<'a> {
    forest: &'a dyn Forest,
    tree: Tree,
    /// One for each branch.
    objects: Vec<(GangKind, &'a GangObject)>,
    flaw: Option<String>,
    /// What has no effect.
    notes: Vec<String>,
}

fn name(object: &GangObject) -> &str {
    object.metadata().name.as_deref().unwrap_or_default()
}

/// The only one of some values, or two that differ.
fn agreed<T: Ord>(values: impl Iterator<Item = T>) -> Result<Option<T>, [T; 2]> {
    let mut distinct = values.collect::<BTreeSet<T>>().into_iter();
    match (distinct.next(), distinct.next()) {
        (Some(first), Some(second)) => Err([first, second]),
        (only, _) => Ok(only),
    }
}

impl<'a> Reader<'a> {
    fn add(&mut self, (kind, object): (GangKind, &'a GangObject), parent: Option<BranchId>) {
        let Some((settings, gang)) = object.terms() else { return };
        let depth = parent.map_or(0, |parent| self.tree.lineage(parent).count());
        if depth == MOST_LEVELS {
            self.flaw.get_or_insert(format!(
                "Its tree has more than {MOST_LEVELS} levels: {} {} is below them",
                kind.name(),
                name(object)
            ));
            return;
        } else if let Some(fault) = object.faults().first() {
            self.flaw.get_or_insert(format!("{} {} is invalid: {fault}", kind.name(), name(object)));
        }
        let is_a_leaf = kind == GangKind::PodGroup;
        let id = self.tree.add(Branch {
            name: name(object).into(),
            content: if is_a_leaf {
                Content::Pods(self.forest.settled(name(object)))
            } else {
                Content::Children(Vec::new())
            },
            gang: gang.map(count),
            key: settings.topology_key().map(Name::from),
            is_indivisible: settings.is_disrupted_whole(),
            levels: Vec::new(),
            parent,
        });
        self.objects.push((kind, object));
        // A cycle can only lead back to the root.
        let children = if is_a_leaf { Vec::new() } else { self.forest.children(name(object)) };
        let root = self.objects[0].1;
        children
            .into_iter()
            .filter(|(_, child)| !std::ptr::eq(*child, root))
            .for_each(|child| self.add(child, Some(id)));
    }

    fn agree<T: Ord + ToString>(&mut self, what: &str, values: Vec<T>) -> Option<T> {
        let flaw =
            |[a, b]: [T; 2]| format!("Its tree has more than one {what}: {} and {}", a.to_string(), b.to_string());
        agreed(values.into_iter()).map_err(|two| _ = self.flaw.get_or_insert_with(|| flaw(two))).unwrap_or_default()
    }

    /// A label of its groups, or else of their Workload.
    fn label(&mut self, key: &str, workload: Option<&'a GangObject>) -> Option<&'a str> {
        let of = |object: &'a GangObject| meta::label(object.metadata(), key).filter(|value| !value.is_empty());
        self.agree(key, self.objects.iter().filter_map(|(_, object)| of(object)).collect()).or(workload.and_then(of))
    }

    /// Returns the priority, or why it cannot have that.
    fn priority(&mut self, class: Option<&str>, around: &dyn Surroundings) -> Result<Option<i32>, String> {
        let look_up = |kind: PriorityClassKind, name: &str| {
            around.priority(kind, name).ok_or_else(|| format!("{kind:?} {name} does not exist"))
        };
        if let Some(name) = class {
            return look_up(PriorityClassKind::WorkloadPriorityClass, name).map(Some);
        }
        let own = self.objects.iter().filter_map(|(_, object)| {
            let (settings, _) = object.terms()?;
            // A server that has the API fills in the number, which then outlasts its class.
            let of_its_class = settings.priority_class.map(|name| look_up(PriorityClassKind::PriorityClass, name));
            of_its_class
                .map(|found| found.or_else(|fault| settings.priority.ok_or(fault)))
                .or(settings.priority.map(Ok))
        });
        let own = own.collect::<Result<Vec<i32>, String>>()?;
        match (self.agree("priority", own), self.forest.highest_priority()) {
            (Some(own), _) if own > HIGHEST_PRIORITY => {
                Err(format!("Its priority of {own} is above {HIGHEST_PRIORITY}"))
            }
            // Nothing checks a number on Muster's CRDs, and it must give no more than a class would.
            (Some(own), Some(highest)) if own > highest.max(0) => {
                self.notes.push(format!("its priority above {}, as no class is higher", highest.max(0)));
                Ok(Some(highest.max(0)))
            }
            (own, _) => Ok(own),
        }
    }

    fn temper(&self, around: &dyn Surroundings) -> Temper {
        let is_meek = |(_, object): &(GangKind, &GangObject)| {
            object.terms().is_some_and(|(settings, _)| match settings.preemption_policy {
                Some(policy) => policy == PreemptionPolicy::Never,
                None => settings.priority_class.is_some_and(|class| around.never_preempts(class)),
            })
        };
        if self.objects.iter().any(is_meek) { Temper::Meek } else { Temper::Assertive }
    }

    fn unsupported(&self) -> Vec<String> {
        let has_claims = |(_, object): &(GangKind, &GangObject)| matches!(object, GangObject::Group(group) if !group.spec.resource_claims.is_empty() && super::owner::is_made(&group.metadata));
        let claims = self
            .objects
            .iter()
            .any(has_claims)
            .then(|| "resourceClaims (declare the PodGroup to have its pods share them)".to_owned());
        claims
            .into_iter()
            .chain(self.notes.iter().cloned())
            .chain(self.objects.iter().flat_map(|(_, object)| unsupported::group(object.metadata())))
            .collect()
    }
}

/// Reads the tree below a root. `None` if that does not exist.
pub fn read(kind: GangKind, root: &str, forest: &dyn Forest, around: &dyn Surroundings) -> Option<Reading> {
    let root = forest.get(kind, root)?;
    let flaw = root.parent().map(|parent| format!("The parents of its tree form a cycle, through {parent}"));
    let mut reader = Reader { forest, tree: Tree::default(), objects: Vec::new(), flaw, notes: Vec::new() };
    reader.add((kind, root), None);
    let origins = reader.objects.iter().filter_map(|(_, object)| Some(&*object.origin()?.workload_name));
    let workload = reader.agree("Workload", origins.collect()).and_then(|name| forest.get(GangKind::Workload, name));
    let [queue, class] = [keys::QUEUE_NAME, keys::PRIORITY_CLASS].map(|key| reader.label(key, workload));
    let (priority, temper, unsupported) = (reader.priority(class, around), reader.temper(around), reader.unsupported());
    let Reader { mut tree, flaw, .. } = reader;
    tree.lay_out(|key| forest.domains(key, usize::MAX));
    let keys: BTreeSet<&Name> = tree.branches().iter().flat_map(|branch| &branch.key).collect();
    let unknown = keys.into_iter().find(|key| forest.domains(key, 1) == 0).map(|key| GroupWait::of_unknown_level(key));
    let obstacle = flaw.clone().or(priority.clone().err()).map(GroupWait::of_obstacle).or(unknown);
    let rules = Rules {
        obstacle,
        unsupported,
        temper,
        priority: priority.unwrap_or_default(),
        ..rules_of(tree, root.metadata())
    };
    Some(Reading { rules, queue: queue.map(str::to_owned), is_invalid: flaw.is_some() })
}

fn rules_of(tree: Tree, root: &ObjectMeta) -> Rules {
    let JobTiming { expected_runtime, last_checkpoint, faults } = JobTiming::of(root);
    let leaves = || tree.branches().iter().filter(|branch| matches!(branch.content, Content::Pods(_)));
    Rules {
        billing: Billing::default(),
        min_pods: leaves().map(Branch::min).fold(0, u32::saturating_add).max(1),
        min_resources: Resources::default(),
        obstacle: None,
        unsupported: Vec::new(),
        faults,
        roles: leaves().map(|leaf| (leaf.name.clone(), leaf.min())).collect(),
        ranking: Vec::new(),
        splits: Vec::new(),
        locality: Locality::Anywhere,
        priority: None,
        temper: Temper::Assertive,
        created: meta::created(root).unwrap_or_default(),
        shelter: Shelter::default(),
        runtime: expected_runtime,
        checkpoint: last_checkpoint.map(meta::time),
        tree: Some(tree),
    }
}

impl Reading {
    /// What has no effect where Kueue's queues have its pods' jobs.
    pub fn overridden(&self) -> Option<String> {
        let branches = self.rules.tree.iter().flat_map(Tree::branches);
        let fields = [
            ("schedulingPolicy", branches.clone().any(|branch| branch.gang.is_some())),
            ("schedulingConstraints", branches.clone().any(|branch| branch.key.is_some())),
            ("priority", self.rules.priority.is_some()),
            (keys::QUEUE_NAME, self.queue.is_some()),
        ];
        let set = Vec::from_iter(fields.into_iter().filter_map(|(field, is_set)| is_set.then_some(field)));
        (!set.is_empty()).then(|| format!("{} (a Kueue queue has the job)", set.join(", ")))
    }

    /// The same for the priorities of its pods, where it has another.
    pub fn outranked<'a>(&self, mut pods: impl Iterator<Item = &'a crate::pod::Solo>) -> Option<String> {
        let own = self.rules.priority?;
        pods.any(|pod| ![0, own].contains(&pod.priority))
            .then(|| format!("its pods' priority, as the group's is {own}"))
    }
}
