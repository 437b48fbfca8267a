//! Every version of a group is the same to the engine, and has the conditions of that version.

use fastrand::Rng;
use muster_engine::{GangSpec, Group, Member};

use super::*;

/// A group, in no version's words.
struct Idea {
    min: Option<usize>,
    key: Option<&'static str>,
    is_whole: Option<bool>,
    is_urgent: bool,
    pods: Vec<u32>,
}

impl Idea {
    fn random(rng: &mut Rng) -> Self {
        let (min, is_rich) = ((rng.u8(..4) > 0).then(|| rng.usize(1..5)), rng.u8(..3) > 0);
        Self {
            min,
            key: rng.choice([None, Some("rack"), Some("block")]).flatten().filter(|_| is_rich),
            is_whole: (is_rich && rng.bool()).then(|| min.is_some() && rng.bool()),
            is_urgent: is_rich && rng.bool(),
            pods: (0..min.unwrap_or(1) + rng.usize(..3)).map(|_| 1 << rng.u32(2..4)).collect(),
        }
    }

    fn is_for_every_edition(&self) -> bool {
        self.key.is_none() && self.is_whole.is_none() && !self.is_urgent
    }

    /// Puts its objects, and returns what a pod has to say in order to be in it.
    fn declare(&self, site: &mut Site, edition: Edition) -> Value {
        let policy = self.min.map_or(json!({"basic": {}}), |min| json!({"gang": {"minCount": min}}));
        let (origin, modes) = match edition {
            Edition::V1Alpha1 => {
                let groups = json!({"podGroups": [{"name": "t", "policy": policy}]});
                site.declare(Kind::Upstream(edition, GangKind::Workload), "w", groups);
                return json!({"workloadRef": {"name": "w", "podGroup": "t"}});
            }
            Edition::V1Alpha2 => (
                json!({"podGroupTemplateRef": {"workload": {"workloadName": "w", "podGroupTemplateName": "t"}}}),
                [json!("Pod"), json!("PodGroup")],
            ),
            _ => (below("", json!({})), [json!({"single": {}}), json!({"all": {}})]),
        };
        let settings = json!({
            "schedulingPolicy": policy,
            "schedulingConstraints": self.key.map(|key| json!({"topology": [{"key": key}]})),
            "disruptionMode": self.is_whole.map(|is_whole| &modes[usize::from(is_whole)]),
            "priorityClassName": self.is_urgent.then_some("high"),
        });
        site.declare(Kind::Upstream(edition, GangKind::PodGroup), &name(), with(origin, settings));
        json!({"schedulingGroup": {"podGroupName": name()}})
    }

    /// The engine's gangs while there is no room, and once there is.
    fn inputs(&self, edition: Edition) -> [Vec<GangSpec>; 2] {
        let mut site = Site::new("");
        site.node("full", json!({"block": "c", "rack": "ca"}), json!({GPU: "1"}));
        let link = self.declare(&mut site, edition);
        for (index, each) in self.pods.iter().enumerate() {
            site.put(Kind::Pod, &format!("p{index}"), with(plain(*each), json!({"spec": link})));
        }
        [&[][..], &["aa0", "aa1", "ab0", "ab1", "ab2", "ab3", "ba0"]].map(|nodes| {
            nodes.iter().for_each(|it| site.node(it, json!({"block": it[..1], "rack": it[..2]}), json!({})));
            site.settle();
            site.reconciler.engine().gangs().into_values().cloned().collect()
        })
    }
}

/// That which the first version's reference gives a group.
fn name() -> String {
    let reference = json!({"name": "w", "podGroup": "t"});
    serde_json::from_value::<muster_api::upstream::link::TemplateRef>(reference).unwrap().group_name()
}

fn pods_in(group: &Group) -> u32 {
    let of = |member: &Member| match member {
        Member::Pods(set) => set.count,
        Member::Group(group) => pods_in(group),
    };
    group.members.iter().map(of).sum()
}

#[test]
fn every_version_gives_the_same_engine_input() {
    let compared = for_seeds(|seed| {
        let idea = Idea::random(&mut Rng::with_seed(seed));
        let expected = idea.inputs(Edition::V1Beta1);
        let pods =
            expected.each_ref().map(|gangs| gangs.iter().map(|gang| pods_in(&gang.root) as usize).sum::<usize>());
        assert!(pods[0] >= idea.min.unwrap_or(1) && pods[1] == idea.pods.len(), "{pods:?}");
        let editions = Edition::ALL.into_iter().filter(|it| *it != Edition::V1Alpha1 || idea.is_for_every_edition());
        editions.inspect(|edition| assert_eq!(idea.inputs(*edition), expected, "{edition:?}")).count()
    });
    assert!(compared.contains(&Edition::ALL.len()));
}

#[test]
fn the_conditions_are_those_of_the_objects_version() {
    let names =
        [(Edition::V1Alpha2, "PodGroupScheduled"), (Edition::V1Alpha3, SCHEDULED), (Edition::V1Beta1, SCHEDULED)];
    for (edition, condition) in names {
        let (mut site, kind) = (Site::new(""), Kind::Upstream(edition, GangKind::PodGroup));
        site.declare(kind, "g", gang(1));
        site.settle();
        assert_eq!(site.get(kind, "g")["status"], Value::Null, "it may be another scheduler's");
        site.man("g", 0..1, 1);
        site.shows((kind, "g"), condition, "False Unschedulable", "");
        site.node("n0", json!({}), json!({}));
        site.shows((kind, "g"), condition, "True", "");
        assert_eq!(site.get(kind, "g")["status"]["conditions"].as_array().unwrap().len(), 3);
        site.is_at_rest();
    }
}

#[test]
fn the_servers_own_object_outranks_a_stored_one_of_the_same_name() {
    let (mut site, native) = (Site::new("n0"), Kind::Upstream(Edition::V1Beta1, GangKind::PodGroup));
    site.declare(native, "g", gang(2));
    site.start("g", gang(1), 1, 1);
    site.shows((native, "g"), PLACED, "False", "1 of the 2 pods");
    site.delete(native, "g");
    assert_eq!(site.bound("g"), 1);
}
