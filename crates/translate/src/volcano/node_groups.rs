//! A Queue's node groups as rules for nodes.

use muster_api::config::volcano::NodeGroupPolicy;
use muster_api::volcano::Affinity;
use muster_api::volcano::keys::NODE_GROUP;
use muster_engine::{Name, NodeRules, NodeTerm, Test};

/// Volcano's scores, in hundredths so that an order among the preferred survives rounding.
const REQUIRED: usize = 10_000;
const PREFERRED: usize = 5_000;

fn term(test: Test) -> NodeTerm {
    NodeTerm { labels: [(NODE_GROUP, test)].into_iter().collect(), name: Vec::new() }
}

pub(super) fn rules(affinity: Option<&Affinity>, policy: NodeGroupPolicy) -> NodeRules {
    let Some(affinity) = affinity else {
        let unlabelled = (!policy.is_strict).then(|| term(Test::Absent));
        return NodeRules { required: Some(unlabelled.into_iter().collect()), preferred: Vec::new() };
    };
    let [towards, away] = [&affinity.node_group_affinity, &affinity.node_group_anti_affinity]
        .map(|each| each.clone().unwrap_or_default());
    let listed = towards.required.iter().chain(&towards.preferred).filter(|group| !away.required.contains(group));
    let mut allowed: Vec<&String> = listed.chain(&away.preferred).collect();
    allowed.sort();
    allowed.dedup();
    let score = |group: &String| {
        let (count, position) = (towards.preferred.len(), towards.preferred.iter().position(|each| each == group));
        let preferred = position.map(|at| if policy.is_ordered { PREFERRED * (count - at) / count } else { PREFERRED });
        preferred.unwrap_or(0) + if towards.required.contains(group) { REQUIRED } else { 0 }
    };
    let liked = allowed.iter().filter(|group| !away.preferred.contains(group));
    NodeRules {
        preferred: liked.map(|group| (score(group) as u32, term(Test::In(vec![Name::from(*group)])))).collect(),
        required: Some(vec![term(Test::In(allowed.into_iter().map(Name::from).collect()))]),
    }
}
