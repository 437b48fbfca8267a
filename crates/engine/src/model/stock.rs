//! Things that pods get by name and not by amount: devices, and volumes that do not exist yet.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Labels, Name, NodeTerm, Taint, Toleration, Total};

/// The most items that one claim can have.
pub const MOST_PICKS: usize = 32;

/// The nodes from which something can be used. The default is all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The only one.
    pub node: Option<Name>,
    /// Lists of terms. A node must match one term of each.
    pub terms: Vec<Vec<NodeTerm>>,
}

impl Access {
    /// Whether a node is among them.
    pub fn includes(&self, name: &Name, labels: &Labels) -> bool {
        self.node.as_ref().is_none_or(|only| only == name)
            && self.terms.iter().all(|terms| terms.iter().any(|term| term.matches(name, labels)))
    }
}

/// A property of an item. Two of different types are never equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// True or false.
    Flag(bool),
    /// An integer.
    Number(i64),
    /// A string.
    Text(Name),
    /// A semantic version.
    Version(Name),
}

/// The amounts in which a capacity is handed out. What is asked for is rounded up to one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Steps {
    /// Any.
    #[default]
    Any,
    /// Those in a range.
    Range {
        /// The least.
        min: Total,
        /// The distance between two.
        step: Option<Total>,
        /// The most.
        max: Option<Total>,
    },
    /// These.
    Values(Vec<Total>),
}

/// How much an item has of something, in a unit of the caller's choosing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// Of what.
    pub name: Name,
    /// How much.
    pub total: Total,
    /// What a share takes that asks for none, if not all.
    pub default: Option<Total>,
    /// What a share may take.
    pub steps: Steps,
}

impl Capacity {
    /// What a share takes that asks for so much. `None` if it can never have that.
    pub fn portion(&self, asked: Option<Total>) -> Option<Total> {
        let portion = match (asked, &self.steps) {
            (None, _) => self.default.unwrap_or(self.total),
            (Some(asked), Steps::Any) => asked,
            (Some(asked), Steps::Values(values)) => values.iter().copied().filter(|value| *value >= asked).min()?,
            (Some(asked), Steps::Range { min, step, max }) => {
                let (above, step) = (asked.saturating_sub(*min).max(0), step.unwrap_or(1).max(1));
                let rounded = min.saturating_add(above.saturating_add(step - 1) / step * step);
                Some(rounded).filter(|rounded| max.is_none_or(|max| *rounded <= max))?
            }
        };
        (portion <= self.total).then_some(portion)
    }
}

/// How many claims may have an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Division {
    /// One.
    #[default]
    Whole,
    /// As many as its capacities allow.
    Shares,
}

/// How the choice of a node narrows the access to an item, for the claim that gets it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Settling {
    /// Not at all.
    #[default]
    Free,
    /// To the nodes that have the same values of these labels.
    Near(Vec<Name>),
    /// To that node.
    OnTheNode,
}

/// A device, a volume, or the room to make volumes in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    /// Its name, unique in its pool.
    pub name: Name,
    /// The domain of those of its attributes and capacities whose names have none.
    pub maker: Name,
    /// Where it can be used.
    pub access: Access,
    /// Where it can be used once it is given out.
    pub settling: Settling,
    /// What a claim must tolerate.
    pub taints: Vec<Taint>,
    /// Its properties.
    pub attributes: Vec<(Name, Attribute)>,
    /// Its sizes.
    pub capacities: Vec<Capacity>,
    /// Whether it can be shared.
    pub division: Division,
    /// What it takes of its pool's counters, by their positions, while anybody has it.
    pub draws: Vec<(usize, Total)>,
}

impl Item {
    /// Whether two names, each with or without a domain, are the same for this item.
    pub fn is_same(&self, a: &str, b: &str) -> bool {
        fn bare<'a>(name: &'a str, maker: &str) -> &'a str {
            name.strip_prefix(maker).and_then(|rest| rest.strip_prefix('/')).unwrap_or(name)
        }
        bare(a, &self.maker) == bare(b, &self.maker)
    }

    /// One of its attributes.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(own, _)| self.is_same(own, name)).map(|(_, value)| value)
    }

    /// Whether giving it to one claim can keep it from another.
    pub(crate) fn is_scarce(&self) -> bool {
        self.division == Division::Whole || !self.capacities.is_empty() || !self.draws.is_empty()
    }
}

/// Whether the items of a pool can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    /// They are all there.
    #[default]
    Complete,
    /// Some are missing or contradict others. None is given out, and nobody who can reach one gets all of anything.
    Unsound,
}

/// Items that are listed together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PoolSpec {
    /// Only an [`Ask`] of the same family looks at them.
    pub family: Name,
    /// Lower is used first, and then the lower name.
    pub rank: Total,
    /// In the order in which they are used.
    pub items: Vec<Item>,
    /// What items draw on that are parts of the same hardware.
    pub counters: Vec<Total>,
    /// Whether they can be trusted.
    pub listing: Listing,
}

/// A pure test of an item, which the caller supplies.
pub trait Judge: Send + Sync {
    /// Whether an item passes, or why that cannot be told.
    fn judge(&self, item: &Item) -> Result<bool, Name>;
}

/// A [`Judge`] with a name. Two of one name judge alike, so the engine asks about an item only once.
#[derive(Clone)]
pub struct Criterion {
    name: Name,
    digest: u64,
    judge: Arc<dyn Judge>,
}

impl Criterion {
    /// Names a judge.
    pub fn new(name: Name, judge: Arc<dyn Judge>) -> Self {
        let mut hasher = rustc_hash::FxHasher::default();
        name.hash(&mut hasher);
        Self { name, digest: hasher.finish(), judge }
    }

    /// As [`Judge::judge`].
    pub fn judge(&self, item: &Item) -> Result<bool, Name> {
        self.judge.judge(item)
    }
}

impl PartialEq for Criterion {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Criterion {}

impl Hash for Criterion {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.digest);
    }
}

impl fmt::Debug for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

/// How many items are asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// So many.
    Exactly(u32),
    /// All that suit and that the node can reach, and at least one.
    All,
}

/// What items are asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Intent {
    /// To use them.
    #[default]
    Use,
    /// To watch them, whoever uses them.
    Oversee,
}

/// Some items that are alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ask {
    /// Its name, unique in its want. One of several alternatives has the name of those, a slash and its own.
    pub name: Name,
    /// That of the pools to look in.
    pub family: Name,
    /// What the caller calls such items.
    pub class: Name,
    /// The tests that each must pass, in order.
    pub criteria: Vec<Criterion>,
    /// How many.
    pub extent: Extent,
    /// What each must have, and what is taken of one that is shared.
    pub amounts: Vec<(Name, Total)>,
    /// The taints that do not matter.
    pub tolerations: Vec<Toleration>,
    /// What for.
    pub intent: Intent,
}

impl Ask {
    pub(crate) fn tolerates(&self, item: &Item) -> bool {
        item.taints.iter().all(|taint| self.tolerations.iter().any(|it| it.tolerates(taint)))
    }

    /// What it would take of an item that has passed its criteria. `None` if that is too small.
    pub fn portion(&self, item: &Item) -> Option<Portion> {
        let capacity = |name: &Name| item.capacities.iter().find(|it| item.is_same(&it.name, name));
        let is_large_enough = |(name, amount): &(Name, Total)| capacity(name).is_some_and(|it| it.total >= *amount);
        match (self.intent, item.division) {
            _ if !self.amounts.iter().all(is_large_enough) => None,
            (Intent::Oversee, _) => Some(Portion::Nothing),
            (Intent::Use, Division::Whole) => Some(Portion::Whole),
            (Intent::Use, Division::Shares) => {
                let share = |it: &Capacity| {
                    let asked = self.amounts.iter().find(|(name, _)| item.is_same(name, &it.name));
                    Some((it.name.clone(), it.portion(asked.map(|(_, amount)| *amount))?))
                };
                item.capacities.iter().map(share).collect::<Option<_>>().map(Portion::Share)
            }
        }
    }
}

/// Asks of which one must be met.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Alternatives {
    /// The most wanted first.
    pub asks: Vec<Ask>,
    /// If set, they count only on nodes whose items [stand for](super::NodeSpec::backed) this resource.
    pub resource: Option<Name>,
}

/// How the values of an attribute must compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// All are equal.
    Same,
    /// No two are.
    Distinct,
}

/// A rule across the items of a want. One that lacks the attribute breaks it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Accord {
    /// The attribute.
    pub attribute: Name,
    /// The rule.
    pub relation: Relation,
    /// The names of the asks or alternatives that it is about, or none for all.
    pub asks: Vec<Name>,
}

impl Accord {
    pub(crate) fn covers(&self, ask: &Ask) -> bool {
        let is_it = |name: &Name| ask.name.strip_prefix(&**name).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        self.asks.is_empty() || self.asks.iter().any(is_it)
    }
}

/// What a pod calls one of its wants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WantId {
    /// Some devices.
    Devices(Name),
    /// A volume.
    Volume(Name),
}

/// What one claim of a pod must be given before the pod is bound. With no asks, it is only waited for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Want {
    /// What the pod calls it.
    pub id: WantId,
    /// The claim, if all pods that name it get the same items. Otherwise each pod has one of its own.
    pub shared: Option<Name>,
    /// What it asks for.
    pub parts: Vec<Alternatives>,
    /// The rules across all that.
    pub accords: Vec<Accord>,
}

impl Want {
    /// Every ask, whether or not it is the one of its alternatives that is met.
    pub fn asks(&self) -> impl Iterator<Item = &Ask> + Clone {
        self.parts.iter().flat_map(|part| &part.asks)
    }
}

/// What a claim has of an item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Portion {
    /// All of it.
    Whole,
    /// So much of each capacity.
    Share(Vec<(Name, Total)>),
    /// Nothing that another would miss.
    Nothing,
}

impl Portion {
    /// Whether it leaves less of its item for others.
    pub(crate) fn is_missed(&self) -> bool {
        match self {
            Self::Whole => true,
            Self::Share(shares) => !shares.is_empty(),
            Self::Nothing => false,
        }
    }
}

/// One item that a claim has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    /// The ask that it meets.
    pub ask: Name,
    /// Its pool.
    pub pool: Name,
    /// Its name.
    pub item: Name,
    /// How much of it.
    pub portion: Portion,
}

/// What a claim has, or is to be given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// Its items.
    pub picks: Vec<Pick>,
    /// Where they can all be used.
    pub access: Access,
}

/// What a claim has on record, whoever gave it that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// What it has.
    pub lease: Arc<Lease>,
    /// How many use it. It is given back once so many of the pods that name it, and at least one, have left their nodes.
    /// So with `u32::MAX`, no eviction frees it.
    pub users: u32,
}

/// How far a claim is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// Something remains to be done, or to be waited for.
    Pending,
    /// Its pod may be bound, if its allocation is the one that was planned.
    Ready,
}

/// The claim for one of a real pod's wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodClaim {
    /// The want.
    pub want: WantId,
    /// The claim's name, which is unique in the cluster.
    pub name: Name,
    /// How far it is.
    pub readiness: Readiness,
}

/// What the claims of a pod are to be given, so that it can be bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provision {
    /// The node of its slot.
    pub node: Name,
    /// One for each want that counts there.
    pub leases: Vec<(WantId, Arc<Lease>)>,
}

/// Why a claim cannot be met on any node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ClaimFault {
    /// The claim of this name does not exist, or is being deleted.
    Missing(Name),
    /// Nor does the template of this name.
    TemplateMissing(Name),
    /// Nor does the class of this name.
    ClassMissing(Name),
    /// The claim of this name was made for another pod.
    Foreign(Name),
    /// It cannot be evaluated, for this cause.
    Invalid(Name),
    /// More pods would share it than the most that can.
    Crowded(u32),
    /// The pod should share it with its group, and has one of its own.
    Unshared,
}

/// Why a node cannot meet a want.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shortage {
    /// Too few items suit it and are free.
    Items,
    /// What its claim already has cannot be used from there.
    OutOfReach,
    /// What its claim already has is tainted, or given to another too.
    Spoilt,
    /// A criterion failed on an item, for this cause.
    Criterion(Name),
    /// The search for items was stopped before it could tell.
    SearchLimit,
}
