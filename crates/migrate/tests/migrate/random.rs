//! Random objects of random versions, in random styles.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use muster_api::upstream::link::TemplateRef;
use muster_api::upstream::{Edition, convert};
use serde_json::json;

use crate::writer::{COMMENT, write};
use crate::*;

const TARGETS: [Edition; 4] = [Edition::V1Alpha2, Edition::V1Alpha3, Edition::V1Beta1, Edition::Muster];

fn seeds() -> Range<u64> {
    let read = |name| std::env::var(name).ok();
    let number = |text: &str| text.parse::<u64>().unwrap();
    let seeds = read("MUSTER_SEEDS").unwrap_or_else(|| "150".to_owned());
    let (from, to) = seeds.split_once("..").unwrap_or(("0", &seeds));
    read("MUSTER_SEED").map_or(number(from)..number(to), |seed| number(&seed)..number(&seed) + 1)
}

fn in_edition(mut object: Value, edition: Edition) -> Value {
    assert_eq!(convert(&mut object, edition), []);
    object
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": Edition::V1Beta1.api_version(), "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// Some documents, and the objects that they must become.
struct Case {
    to: Edition,
    old: Vec<Value>,
    new: Vec<Value>,
}

impl Case {
    fn add(&mut self, object: Value, from: Edition) {
        let old = in_edition(object, from);
        self.new.push(in_edition(old.clone(), self.to));
        self.old.push(old);
    }

    fn group(&mut self, dice: &mut Rng) {
        let mode = if dice.bool() { json!({"all": {}}) } else { json!({"single": {}}) };
        let origin = json!({"workloadName": "w", "templateName": "t"});
        let mut spec =
            json!({"workloadRef": origin, "disruptionMode": mode, "preemptionPolicy": "PreemptLowerPriority"});
        spec.as_object_mut().unwrap().retain(|_, _| dice.u8(..4) > 0);
        let mut group = object("PodGroup", "g", spec);
        group["status"] = json!({"conditions": [{"type": "PodGroupInitiallyScheduled", "reason": "a # b"}]});
        self.add(group, dice.choice(TARGETS).unwrap());
    }

    fn job(&mut self, dice: &mut Rng, policy: &Value, made: &mut BTreeSet<String>) {
        let mut link = json!({"name": "w", "podGroup": "t"});
        if dice.bool() {
            link["podGroupReplicaKey"] = dice.u8(..2).to_string().into();
        }
        let name = serde_json::from_value::<TemplateRef>(link.clone()).unwrap().group_name();
        if made.insert(name.clone()) {
            let spec = json!({"schedulingPolicy": policy, "workloadRef": {"workloadName": "w", "templateName": "t"}});
            self.new.push(in_edition(object("PodGroup", &name, spec), self.to));
        }
        let job = |pod| json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod}}});
        self.old.push(job(json!({"containers": [], "workloadRef": link})));
        self.new.push(job(json!({"containers": [], "schedulingGroup": {"podGroupName": name}})));
    }

    fn kubeadm(&mut self, dice: &mut Rng) {
        let file = |arguments: &[Value]| json!({"kind": "ClusterConfiguration", "scheduler": {"extraArgs": arguments}});
        let gates = |value| json!({"name": "feature-gates", "value": value});
        let mut arguments = [gates("GangScheduling=true"), gates("A=true,GenericWorkload=true"), json!({"name": "v"})];
        dice.shuffle(&mut arguments);
        let is_kept = |argument: &Value| {
            *argument != gates("GangScheduling=true") || !matches!(self.to, Edition::V1Alpha3 | Edition::V1Beta1)
        };
        self.new.push(file(&arguments.iter().filter(|it| is_kept(it)).cloned().collect::<Vec<_>>()));
        self.old.push(file(&arguments));
    }

    fn new(dice: &mut Rng) -> Self {
        let mut case = Self { to: dice.choice(TARGETS).unwrap(), old: Vec::new(), new: Vec::new() };
        let policy = if dice.bool() { json!({"basic": {}}) } else { json!({"gang": {"minCount": dice.u8(1..)}}) };
        let templates = json!({"podGroupTemplates": [{"name": "t", "schedulingPolicy": policy}]});
        let (workload_at, mut made) = (dice.u8(..4), BTreeSet::new());
        for index in 0..4 {
            match dice.u8(..5) {
                _ if index == workload_at => {
                    case.add(object("Workload", "w", templates.clone()), dice.choice(Edition::ALL).unwrap());
                }
                0 | 1 => case.group(dice),
                2 | 3 => case.job(dice, &policy, &mut made),
                _ => case.kubeadm(dice),
            }
        }
        case
    }
}

fn comments(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| Some(line.split_once(COMMENT)?.1)).collect()
}

#[test]
fn migration_converts_the_values_keeps_the_comments_and_is_idempotent() {
    let folder = Folder::with(&[]);
    for seed in seeds() {
        let dice = &mut Rng::with_seed(seed);
        let case = Case::new(dice);
        let (target, old) = (to(case.to.api_version()), write(dice, &case.old));
        folder.write("a.yaml", &old);
        let Run { outcome, output: new, errors } = folder.print(target);
        let context = format!("MUSTER_SEED={seed}\n{old}\n=====\n{new}{errors}");

        assert_eq!(outcome, Outcome::Success, "{context}");
        assert_eq!(objects(&new), case.new, "{context}");
        assert_eq!(comments(&new), comments(&old), "{context}");
        assert_eq!(folder.check(target).outcome == Outcome::Success, old == new, "{context}");
        folder.write("a.yaml", &new);
        assert_eq!(folder.print(target).output, new, "{context}");
        assert_eq!(folder.check(target).outcome, Outcome::Success, "{context}");
    }
}

#[test]
fn a_damaged_file_is_migrated_whole_or_refused_with_a_line() {
    const DEBRIS: [&str; 16] =
        ["\n", "\r", " ", "\t", "#", "- ", "? ", ": ", ",", "&a ", "*a", "!t ", "|\n", "é", "}", "<<: "];
    let folder = Folder::with(&[]);
    for seed in seeds() {
        let dice = &mut Rng::with_seed(seed);
        let case = Case::new(dice);
        let (target, mut text) = (to(case.to.api_version()), write(dice, &case.old));
        let at = text.floor_char_boundary(dice.usize(..text.len()));
        text.replace_range(at..text.ceil_char_boundary(at + dice.usize(..3)), dice.choice(DEBRIS).unwrap());
        folder.write("a.yaml", &text);

        let run = folder.print(target);
        if run.outcome == Outcome::Success {
            folder.write("a.yaml", &run.output);
            assert_eq!(folder.print(target).output, run.output, "MUSTER_SEED={seed}\n{text}");
        } else {
            assert!(run.output.is_empty() && run.errors.contains("error: a.yaml:"), "MUSTER_SEED={seed}\n{run:?}");
        }
    }
}
