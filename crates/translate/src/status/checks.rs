//! The admission checks in a Workload's status.

use std::collections::BTreeSet;

use muster_api::kueue::{AdmissionCheckState, CheckState};

use super::{ADMITTED, PLEDGED, Status};
use crate::meta;
use crate::provisioning::Verdict;
use crate::terms::seconds;

/// The longest message that a check may have.
const LONGEST_MESSAGE: usize = 32_768;

impl Status<'_> {
    fn pending(&self, name: &str, message: String) -> AdmissionCheckState {
        AdmissionCheckState {
            name: name.to_owned(),
            state: CheckState::Pending,
            last_transition_time: meta::wire_time(self.now),
            message,
            requeue_after_seconds: None,
            retry_count: None,
            pod_set_updates: Vec::new(),
        }
    }

    /// It has these checks and no others.
    pub fn list_checks(&mut self, names: &BTreeSet<String>) {
        self.wanted.admission_checks.retain(|check| names.contains(&check.name));
        for name in names {
            if self.wanted.admission_checks.iter().all(|check| check.name != *name) {
                self.wanted.admission_checks.push(self.pending(name, String::new()));
            }
        }
    }

    /// Each check judges it anew, after the delay that any has asked for.
    pub fn reset_checks(&mut self) {
        for index in 0..self.wanted.admission_checks.len() {
            let old = &self.wanted.admission_checks[index];
            if old.state == CheckState::Pending {
                continue;
            }
            let is_retry = old.state == CheckState::Retry;
            let delay = old.requeue_after_seconds.filter(|_| is_retry);
            let rest = delay.map(|delay| meta::time(old.last_transition_time.0) + seconds(delay.into()));
            self.wanted.admission_checks[index] = AdmissionCheckState {
                retry_count: is_retry.then(|| old.retry_count.unwrap_or(0).saturating_add(1)),
                ..self.pending(&old.name, format!("Reset to Pending after eviction. Previously: {:?}", old.state))
            };
            rest.into_iter().for_each(|time| self.rest_until(time));
        }
    }

    /// What a check that Muster judges has to say.
    pub fn judge(&mut self, name: &str, Verdict { state, mut message, requeue_after_seconds, updates }: Verdict) {
        let is_open = |it: &&mut AdmissionCheckState| {
            it.name == name && matches!(it.state, CheckState::Pending | CheckState::Ready)
        };
        let Some(check) = self.wanted.admission_checks.iter_mut().find(is_open) else { return };
        if std::mem::replace(&mut check.state, state) != state {
            check.last_transition_time = meta::wire_time(self.now);
        }
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        (check.message, check.requeue_after_seconds, check.pod_set_updates) = (message, requeue_after_seconds, updates);
    }

    /// It has quota, and its job may not run yet.
    pub fn withhold(&mut self, reason: &str, message: &str) {
        self.conditions().set(ADMITTED, false, reason, message);
    }

    /// Its quota is or is not still in use by those whom it would evict.
    pub fn pledge(&mut self, is_pledged: bool) {
        if is_pledged {
            let message = "Those who use its quota or nodes are evicted once its checks have passed";
            self.conditions().set(PLEDGED, true, "ChecksComeFirst", message);
        } else {
            self.conditions().remove(PLEDGED);
        }
    }
}
