//! Objects go in as YAML, through the crate's public functions.

mod charges;
mod copies;
mod every_kind;
mod jobs;
mod kinds;
mod phases;
mod preemption;
mod records;
mod shapes;
mod wording;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::LimitRangeItem;
use k8s_openapi::api::node::v1::RuntimeClass;
use muster_api::config::Config;
use muster_api::kueue::{PriorityClassKind, Workload};
use muster_engine::{Labels, Member, PodSet};
use serde::de::DeserializeOwned;

use crate::devices::Depot;
use crate::volumes::{Claim, Storage, Volume};
use crate::{Surroundings, gang};

fn yaml<T: DeserializeOwned>(text: &str) -> T {
    let document = muster_api::document::parse("test", text.as_bytes()).unwrap().remove(0);
    serde_json::from_value(document.value).unwrap()
}

#[derive(Default)]
struct World {
    config: Config,
    ranges: Vec<LimitRangeItem>,
    runtime_class: Option<RuntimeClass>,
    priorities: Vec<(PriorityClassKind, &'static str, i32)>,
    default_priority: Option<&'static str>,
    claims: BTreeMap<&'static str, Claim>,
    volumes: BTreeMap<&'static str, Volume>,
    storage: Storage,
    depot: Depot,
}

impl Surroundings for World {
    fn namespace_labels(&self, _: &str) -> Option<&Labels> {
        None
    }

    fn limit_ranges(&self, _: &str) -> Vec<&LimitRangeItem> {
        self.ranges.iter().collect()
    }

    fn runtime_class(&self, _: &str) -> Option<&RuntimeClass> {
        self.runtime_class.as_ref()
    }

    fn priority(&self, kind: PriorityClassKind, name: &str) -> Option<i32> {
        self.priorities.iter().find(|class| (class.0, class.1) == (kind, name)).map(|class| class.2)
    }

    fn default_priority_class(&self) -> Option<&str> {
        self.default_priority
    }

    fn claim(&self, _: &str, name: &str) -> Option<&Claim> {
        self.claims.get(name)
    }

    fn volume(&self, name: &str) -> Option<&Volume> {
        self.volumes.get(name)
    }

    fn storage(&self) -> &Storage {
        &self.storage
    }

    fn depot(&self) -> &Depot {
        &self.depot
    }
}

impl World {
    /// Reads a Workload of one pod, labelled `app: a`, with this spec.
    fn pods(&self, spec: &str) -> gang::Pods {
        let set = format!("{{template: {{metadata: {{labels: {{app: a}}}}, spec: {{{spec}}}}}}}");
        let workload: Workload = yaml(&format!("metadata: {{name: w, namespace: team}}\nspec: {{podSets: [{set}]}}"));
        gang::pods(&workload, None, &self.config, self)
    }

    fn set(&self, spec: &str) -> PodSet {
        match self.pods(spec).root.members.remove(0) {
            Member::Pods(set) => set,
            Member::Group(group) => panic!("expected a pod set, got {group:?}"),
        }
    }
}
