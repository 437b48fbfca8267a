//! How a gang gets in where the nodes are not simply there, or others have a say.

use super::{Name, Time};

/// Where the nodes of a flavor come from, and who puts pods on them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NodeSupply {
    /// They are those that exist.
    #[default]
    Fixed,
    /// More may come, for pods that are seen to lack one.
    Growing,
    /// Something else places its pods. For a gang that cannot be handed over, it counts as growing.
    Foreign,
}

/// Whether a gang may be admitted without a slot for each pod, in flavors whose supply is not fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Latitude {
    /// It may not.
    #[default]
    None,
    /// It may wait for nodes, if it can neither fit nor evict in any flavor.
    LastResort,
    /// It waits for nodes rather than evict for room, or take a later flavor.
    Defers,
    /// The same, and its pods can be handed over to whatever places those of a foreign flavor.
    Portable,
}

/// How a gang's admission is spaced from those of others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pacing {
    /// Not at all.
    #[default]
    Free,
    /// It waits while admissions are blocked, and its own blocks them.
    Single,
}

/// Whether gangs that enter singly may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Admissions {
    /// The next may.
    #[default]
    Open,
    /// None may.
    Blocked,
}

/// How far the checks of a gang are, which begin once it has quota.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vetting {
    /// They have not begun, or it has none.
    #[default]
    Unbegun,
    /// Until they pass, its wait for nodes has no deadline.
    Pending,
    /// They passed at this time, so it may evict.
    Passed(Time),
}

/// Where a gang has lately failed to start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setback {
    /// Flavors, taken together and in order of name, in which no nodes came. It does not wait for nodes there again.
    pub flavors: Vec<Vec<Name>>,
    /// Flavors that it takes last, in this order.
    pub demoted: Vec<Name>,
    /// Nodes that it uses only if there is no other way.
    pub nodes: Vec<Name>,
}

/// What bears on how a gang is admitted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Approach {
    /// Whether it can do without slots.
    pub latitude: Latitude,
    /// Whether it waits for the last gang to get going.
    pub pacing: Pacing,
    /// How far its checks are.
    pub vetting: Vetting,
    /// Pod sets, each with a flavor that it keeps to. One that is not listed is free.
    pub pins: Vec<(Name, Name)>,
    /// What it avoids.
    pub setback: Setback,
}

impl Approach {
    /// Whether the gang fits differently from others of its shape.
    pub(crate) fn is_personal(&self) -> bool {
        self.vetting != Vetting::Unbegun
            || !self.pins.is_empty()
            || !self.setback.flavors.is_empty()
            || !self.setback.demoted.is_empty()
    }

    /// Whether a pod set may have a flavor.
    pub(crate) fn allows(&self, pod_set: &Name, flavor: &Name) -> bool {
        let mut pins = self.pins.iter().filter(|(set, _)| set == pod_set).peekable();
        pins.peek().is_none() || pins.any(|(_, pinned)| pinned == flavor)
    }

    pub(crate) fn shuns(&self, flavor: &Name) -> bool {
        self.setback.flavors.iter().any(|flavors| flavors.contains(flavor))
    }
}
