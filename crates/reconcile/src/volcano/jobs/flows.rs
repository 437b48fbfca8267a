//! JobFlows and JobTemplates.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::validation::Validate;
use muster_api::volcano::keys::CREATED_BY_TEMPLATE;
use muster_api::volcano::{FlowPhase, Job, JobFlow, JobFlowStatus, JobTemplate, JobTemplateStatus, RetainPolicy};
use muster_engine::Name;
use muster_translate::meta;
use muster_translate::volcano::flow;
use muster_translate::wording::caveats;
use serde_json::json;

use super::chores::Chore;
use super::cron::is_controlled_by;
use super::uid;
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::store::{replace, within};
use crate::upkeep::report;
use crate::{Audience, Key, Kind, Reconciler, Target};

#[derive(Default)]
pub struct Flows {
    all: BTreeMap<Key, Entry>,
    templates: BTreeMap<Key, JobTemplate>,
    /// Each template with the name of a Job that was made from it.
    uses: BTreeSet<(Key, Name)>,
}

#[derive(Default)]
struct Entry {
    flow: JobFlow,
    /// The status that it should have.
    status: Option<JobFlowStatus>,
    /// What it has been warned of.
    warnings: Vec<String>,
}

impl Flows {
    pub fn get(&self, key: &Key) -> Option<&JobFlow> {
        self.all.get(key).map(|entry| &entry.flow)
    }

    pub fn template(&self, key: &Key) -> Option<&JobTemplate> {
        self.templates.get(key)
    }
}

impl Reconciler {
    pub(super) fn set_flow(&mut self, key: &Key, flow: Option<JobFlow>) {
        let flows = &mut self.volcano.operator.flows.all;
        let old = flows.remove(key);
        let uid = flow.as_ref().or(old.as_ref().map(|old| &old.flow)).and_then(|flow| flow.metadata.uid.clone());
        if let Some(flow) = flow {
            let old = old.filter(|old| old.flow.metadata.uid == uid).unwrap_or_default();
            flows.insert(key.clone(), Entry { flow, status: None, ..old });
        }
        self.follow_parent(&Kind::JobFlow.at(key), &uid);
    }

    pub(super) fn set_template(&mut self, key: &Key, template: Option<JobTemplate>) {
        replace(&mut self.volcano.operator.flows.templates, key, template);
        self.outbox.touch(Kind::JobTemplate.at(key));
        self.revisit_flows(key);
    }

    /// Has those looked at again that may wait for an object.
    fn revisit_flows(&mut self, neighbour: &Key) {
        let operator = &mut self.volcano.operator;
        let waiting = within(&operator.flows.all, Some(&neighbour.namespace));
        let waiting = waiting
            .filter(|(_, entry)| !matches!(flow::phase(&entry.flow), Some(FlowPhase::Succeed | FlowPhase::Failed)));
        operator.stale.extend(waiting.map(|(key, _)| Kind::JobFlow.at(key)));
    }

    pub(super) fn note_use_of_template(&mut self, key: &Key, old: Option<&Job>, new: Option<&Job>) {
        let template = |job: Option<&Job>| {
            Some(key.sibling(
                meta::label(&job?.metadata, CREATED_BY_TEMPLATE)?.strip_prefix(&*key.namespace)?.strip_prefix('.')?,
            ))
        };
        let (before, after, uses) = (template(old), template(new), &mut self.volcano.operator.flows.uses);
        if before != after {
            before.iter().for_each(|template| _ = uses.remove(&(template.clone(), key.name.clone())));
            uses.extend(after.iter().map(|template| (template.clone(), key.name.clone())));
            before.iter().chain(&after).for_each(|template| self.outbox.touch(Kind::JobTemplate.at(template)));
        }
        if new.is_none() {
            self.revisit_flows(key);
        }
    }

    pub(super) fn flow_has_recorded(&self, key: &Key, job: &Job) -> bool {
        let parent = meta::controller(&job.metadata)
            .and_then(|owner| self.volcano.operator.flows.get(&key.sibling(&owner.name)));
        parent.filter(|flow| is_controlled_by(job, &flow.metadata)).is_none_or(|flow| flow::has_recorded(flow, job))
    }

    pub(super) fn look_at_flow(&mut self, target: &Target) {
        let (operator, key) = (&self.volcano.operator, &target.key);
        let Some(Entry { flow, warnings: told, .. }) = operator.flows.all.get(key) else { return };
        let jobs = operator.children_of(key, &flow.metadata.uid);
        let (status, at) = (flow::status(flow, &jobs), |name: &str| Kind::VolcanoJob.at(&key.sibling(name)));
        let fault = flow.faults().into_iter().next();
        let mut warnings =
            Vec::from_iter(fault.as_ref().map(|fault| ("Invalid", format!("It starts no Jobs: {fault}"))));
        let idle = flow.idle_fields();
        warnings.extend((!idle.is_empty()).then(|| ("Unsupported", format!("It is run{}", caveats(&idle)))));
        let mut chores = Vec::new();
        for step in flow::due(flow, &status).filter(|_| fault.is_none()) {
            let job = at(&flow.job_name(&step.name));
            match operator.flows.template(&key.sibling(&step.name)) {
                None => warnings.push(("MissingTemplate", format!("JobTemplate {} does not exist", step.name))),
                Some(_) if operator.runs.contains_key(&job.key) => {
                    warnings.push(("ForeignJob", format!("Job {} exists, and is not this JobFlow's", job.key.name)));
                }
                Some(template) => chores.push((job, Chore::Create(json!(flow.job_from(template))))),
            }
        }
        if flow::phase(flow) == Some(FlowPhase::Succeed) && flow.spec.job_retain_policy == Some(RetainPolicy::Delete) {
            let left = jobs.iter().filter(|job| job.metadata.deletion_timestamp.is_none());
            chores.extend(left.map(|job| (at(job.name()), Chore::Delete(uid(job)))));
        }
        for (reason, message) in warnings.iter().filter(|(_, message)| !told.contains(message)) {
            self.journal.record(Note::new(Kind::JobFlow, &flow.metadata, Tone::Warning, reason, message), self.now);
        }
        if let Some(entry) = self.volcano.operator.flows.all.get_mut(key) {
            (entry.status, entry.warnings) = (Some(status), warnings.into_iter().map(|(_, message)| message).collect());
        }
        self.assign_chores(target, chores);
        self.outbox.touch(target.clone());
    }

    pub(crate) fn flow_errand(&self, key: &Key) -> Option<Errand> {
        let Entry { flow, status, .. } = self.volcano.operator.flows.all.get(key)?;
        let (new, old) = (status.as_ref()?, flow.status.clone().unwrap_or_default());
        let errand = report(&flow.metadata, &flow.status, new.clone())?;
        let has_moved = (&new.state, &new.completed_jobs) != (&old.state, &old.completed_jobs);
        Some(if has_moved { Errand::new(Urgency::Urgent, errand.action) } else { errand })
    }

    pub(crate) fn template_errand(&self, key: &Key) -> Option<Errand> {
        let flows = &self.volcano.operator.flows;
        let template = flows.template(key).filter(|_| self.audience == Audience::Users)?;
        let uses = flows.uses.range((key.clone(), Name::default())..).take_while(|(used, _)| used == key);
        let status = JobTemplateStatus { job_depends_on_list: uses.map(|(_, job)| job.to_string()).collect() };
        report(&template.metadata, &Some(template.status.clone().unwrap_or_default()), status)
    }
}
