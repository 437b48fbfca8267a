//! Commands. Each is deleted and then obeyed, so none is obeyed twice, and those for one object keep their order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_api::volcano::keys::ROOT_QUEUE;
use muster_api::volcano::{Command, JobAction, JobPhase, Order};
use muster_engine::Time;
use muster_translate::volcano::job::lifecycle::obeys;
use muster_translate::volcano::job::record::Cause;

use super::look::Look;
use super::{Operator, Run};
use crate::journal::{Note, Tone};
use crate::object::version;
use crate::outbox::{Errand, Urgency};
use crate::volcano::queues::Gate;
use crate::{Action, Key, Kind, Outcome, Reconciler, Target};

/// One file may create an object and a Command to it, which come by different watches.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Commands {
    /// Each with its place in the line.
    all: BTreeMap<Key, (Command, Turn)>,
    line: BTreeSet<(Turn, Key)>,
    /// Until when each waits for an object that is not there.
    patience: BTreeMap<Key, Time>,
    /// Those that this leader may have deleted.
    claimed: BTreeSet<Key>,
}

/// The object of a Command, or the Command itself if it names none, and the version at which it was first seen.
type Turn = (Target, u64);

/// What a Job has been told to do.
pub struct Instruction {
    what: (JobAction, Cause),
    /// The Job's version when its turn came. Obeying it raises that.
    version: Option<u32>,
}

impl Instruction {
    pub fn due(&self) -> Option<&(JobAction, Cause)> {
        self.version.map(|_| &self.what)
    }
}

fn subject(key: &Key, command: &Command) -> Target {
    match command.order() {
        Ok((Order::Job(_), target)) => Kind::VolcanoJob.at(&key.sibling(&target.name)),
        Ok((_, target)) => Kind::Queue.at(&Key::global(&target.name)),
        Err(_) => Kind::Command.at(key),
    }
}

impl Commands {
    pub fn get(&self, key: &Key) -> Option<&Command> {
        self.all.get(key).map(|(command, _)| command)
    }

    fn first_for(&self, subject: &Target) -> Option<&Key> {
        let first = self.line.range(((subject.clone(), 0), Key::new("", ""))..).next();
        first.filter(|((target, _), _)| target == subject).map(|(_, key)| key)
    }
}

impl Reconciler {
    pub(super) fn set_command(&mut self, key: &Key, command: Option<Command>) {
        let (commands, new) =
            (&mut self.volcano.operator.commands, command.filter(|it| it.metadata.deletion_timestamp.is_none()));
        let mut old = commands.all.remove(key);
        old.iter().for_each(|(_, turn)| _ = commands.line.remove(&(turn.clone(), key.clone())));
        let mut subjects = Vec::from_iter(old.iter().map(|(_, (subject, _))| subject.clone()));
        let gone = old.take_if(|(old, _)| new.as_ref().is_none_or(|new| new.metadata.uid != old.metadata.uid));
        let taken = gone.filter(|_| commands.claimed.remove(key));
        commands.patience.remove(key);
        if let Some(new) = new {
            commands.patience.insert(key.clone(), self.now + PATIENCE);
            self.outbox.remind(self.now + PATIENCE, Kind::Command.at(key));
            let turn =
                (subject(key, &new), old.map_or(version(&new.metadata).unwrap_or(0), |(_, (_, arrival))| arrival));
            subjects.push(turn.0.clone());
            commands.line.insert((turn.clone(), key.clone()));
            commands.all.insert(key.clone(), (new, turn));
        }
        subjects.iter().for_each(|subject| self.call_next_command(subject));
        if let Some((command, (subject, _))) = taken
            && let Err(cause) = self.obey(&command, &subject)
        {
            let note = Note::new(
                Kind::Command,
                &command.metadata,
                Tone::Warning,
                "CommandIgnored",
                format!("It has no effect: {cause}"),
            );
            self.journal.record(note, self.now);
        }
    }

    /// A Command stays on the server until it can be obeyed, so that a restart loses none that waits.
    pub(crate) fn command_errand(&self, key: &Key) -> Option<Errand> {
        let Operator { commands, runs, .. } = &self.volcano.operator;
        let (command, (subject, _)) =
            commands.all.get(key).filter(|(_, (subject, _))| commands.first_for(subject) == Some(key))?;
        let is_due = match runs.get(&subject.key).filter(|_| subject.kind == Kind::VolcanoJob) {
            Some(run) => {
                run.fault.is_some() || (run.instruction.is_none() && run.job.phase() != Some(JobPhase::Restarting))
            }
            None if subject.kind == Kind::Queue && self.queue_object(&subject.key.name).is_some() => true,
            None => commands.patience.get(key).is_none_or(|end| *end <= self.now),
        };
        Some(Errand::new(Urgency::Urgent, Action::Evict(command.metadata.uid.as_ref().filter(|_| is_due)?.into())))
    }

    pub(super) fn call_next_command(&mut self, subject: &Target) {
        self.volcano
            .operator
            .commands
            .first_for(subject)
            .into_iter()
            .for_each(|first| self.outbox.touch(Kind::Command.at(first)));
    }

    pub(crate) fn claim_command(&mut self, key: &Key) {
        self.volcano.operator.commands.claimed.insert(key.clone());
    }

    pub(crate) fn land_on_command(&mut self, key: &Key, outcome: &Outcome) {
        if !matches!(outcome, Outcome::Done(_) | Outcome::Failed(_) | Outcome::Gone) {
            self.volcano.operator.commands.claimed.remove(key);
        }
    }

    fn obey(&mut self, command: &Command, subject: &Target) -> Result<(), String> {
        let (order, target) = command.order().map_err(|fault| fault.to_string())?;
        let metadata = match order {
            Order::Job(_) => self.operated_metadata(subject),
            Order::CloseQueue if target.name == ROOT_QUEUE => return Err("the root Queue cannot be closed".to_owned()),
            _ => self.queue_object(&target.name).map(|queue| &queue.metadata),
        };
        let is_meant = |uid: &Option<String>| {
            target.uid.as_ref().is_none_or(|meant| meant.is_empty() || Some(meant) == uid.as_ref())
        };
        let metadata = metadata.filter(|it| is_meant(&it.uid)).ok_or_else(|| format!("{subject} does not exist"))?;
        let words = [&command.reason, &command.message].into_iter().flatten().filter(|text| !text.is_empty());
        let opening = format!(
            "Command {} asked for {}",
            command.metadata.name.as_deref().unwrap_or_default(),
            command.action.as_deref().unwrap_or_default()
        );
        let message = words.fold(opening, |all, more| format!("{all}: {more}"));
        let note = Note::new(subject.kind, metadata, Tone::Normal, "CommandIssued", &*message);
        match (order, self.volcano.operator.runs.get_mut(&subject.key)) {
            (Order::Job(action), Some(run)) if run.fault.is_none() => {
                run.instruction =
                    Some(Instruction { what: (action, Cause::new("CommandIssued", message)), version: None });
                self.revisit_operated(subject);
            }
            (Order::Job(_), _) => return Err(format!("{subject} is invalid")),
            (Order::OpenQueue, _) => self.order_queue(&subject.key.name, Gate::Open),
            (Order::CloseQueue, _) => self.order_queue(&subject.key.name, Gate::Closed),
        }
        self.journal.record(note, self.now);
        Ok(())
    }

    /// Drops what has been obeyed or cannot be. Its turn comes once no other step is under way.
    pub(super) fn sift_instruction(&mut self, run: &mut Run, Look { key, life, .. }: &Look) {
        let Some(given) = run.instruction.as_mut().filter(|_| !self.outbox.is_writing(&Kind::VolcanoJob.at(key)))
        else {
            return;
        };
        let (action, is_obeyed) = (given.what.0, *given.version.get_or_insert(life.version) != life.version);
        if !is_obeyed && !obeys(life.phase, action) {
            let message = format!("{action:?} has no effect on a Job that is {:?}", life.phase);
            self.journal.record(
                Note::new(Kind::VolcanoJob, &run.job.metadata, Tone::Warning, "CommandIgnored", message),
                self.now,
            );
        }
        run.instruction.take_if(|_| is_obeyed || !obeys(life.phase, action));
    }
}
