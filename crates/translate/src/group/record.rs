//! What is kept on a group for after a restart.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::{
    AT_THE_HEAD_SINCE, AWAITS_NODES_SINCE, ENQUEUED_AT, PREEMPTION_PLAN, RESERVE, ROOM_FOR, SETBACK, WHOLE_AT,
};
use muster_api::volcano::ResourceList;
use muster_engine::{Admission, Resources, Time};
use serde_json::{Value, json};

use crate::{amounts, meta, preemption, setback, volcano};

/// Of the 256 KiB that all annotations may have.
const LONGEST_PLANS: usize = 128 << 10;

/// What a group's annotations keep for after a restart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// When it was given quota for pods to come.
    pub enqueued_at: Option<Time>,
    /// Since when it has been at the head of its queue.
    pub head: Option<Time>,
    /// The minimum that it last had whole, if it has started. Less than today's means that it is growing.
    pub whole_at: Option<u32>,
    /// For how many pods of its minimum it has room, be they there or not, if it has started.
    pub room_for: Option<u32>,
    /// What it holds of `minResources` for pods to come. That only shrinks, as others may be given what it lets go.
    pub reserve: Resources,
    /// Since when its minimum has waited for new nodes.
    pub awaits_nodes_since: Option<Time>,
    /// Where they did not come.
    pub setback: setback::Record,
    /// The plan of each of its gangs for which others are evicted.
    pub plans: BTreeMap<String, Value>,
}

impl Record {
    /// As it stands on a group.
    pub fn of(group: &ObjectMeta) -> Self {
        let text = |key| meta::annotation(group, key);
        Self {
            enqueued_at: text(ENQUEUED_AT).and_then(meta::parse_time),
            head: text(AT_THE_HEAD_SINCE).and_then(meta::parse_time),
            awaits_nodes_since: text(AWAITS_NODES_SINCE).and_then(meta::parse_time),
            setback: text(SETBACK).map(setback::Record::parse).unwrap_or_default(),
            room_for: text(ROOM_FOR).and_then(|text| text.parse().ok()),
            whole_at: text(WHOLE_AT).and_then(|text| text.parse().ok()),
            reserve: volcano::resources(
                &text(RESERVE).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
            ),
            plans: text(PREEMPTION_PLAN).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
        }
    }

    /// A plan as it is recorded.
    pub fn entry(plan: &Admission) -> Value {
        serde_json::from_str(&preemption::record(plan)).unwrap_or_default()
    }

    /// Takes in as many plans as an annotation holds. The others are made again after a restart.
    pub fn set_plans<'a>(&mut self, plans: impl Iterator<Item = (String, &'a Value)>) {
        let mut length = 0;
        let fitting = plans.take_while(|(name, plan)| {
            length += name.len() + plan.to_string().len();
            length <= LONGEST_PLANS
        });
        self.plans = fitting.map(|(name, plan)| (name, plan.clone())).collect();
    }

    /// The annotations, as in a merge patch.
    pub fn annotations(&self) -> Value {
        let plans = (!self.plans.is_empty()).then(|| json!(self.plans).to_string());
        let reserve =
            self.reserve.iter().map(|(name, amount)| (name.to_string(), amounts::quantity(name, amount.into())));
        let reserve = Some(reserve.collect::<ResourceList>()).filter(|list| !list.is_empty());
        json!({
            RESERVE: reserve.map(|list| json!(list).to_string()),
            ENQUEUED_AT: self.enqueued_at.map(meta::time_text),
            AT_THE_HEAD_SINCE: self.head.map(meta::time_text),
            ROOM_FOR: self.room_for.map(|pods| pods.to_string()),
            WHOLE_AT: self.whole_at.map(|min| min.to_string()),
            PREEMPTION_PLAN: plans,
            AWAITS_NODES_SINCE: self.awaits_nodes_since.map(meta::time_text),
            SETBACK: self.setback.text(),
        })
    }
}
