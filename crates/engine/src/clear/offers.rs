//! Prices room: what it costs on each node to fit one more pod, and what that adds up to in each domain.

use std::ops::Range;

use smallvec::SmallVec;

use super::Clearing;
use super::by_room::Search;
use super::floor::{Floor, Gauge};
use crate::cluster::{ClaimId, Kit, NodeId, Spot};
use crate::store::Dense;
use crate::{PodShape, Total};

/// Room for some pods, at the price of some victims.
#[derive(Clone, Default)]
pub struct Offer {
    pods: u32,
    price: f64,
    victims: Vec<usize>,
    /// Whether it counts on the victims of the offer before it.
    follows: bool,
}

impl Offer {
    fn rate(&self) -> f64 {
        self.price / f64::from(self.pods)
    }

    fn absorb(&mut self, mut other: Self) {
        (self.pods, self.price) = (self.pods + other.pods, self.price + other.price);
        self.victims.append(&mut other.victims);
    }
}

/// What a victim that is on several nodes costs on each.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pricing {
    /// Everything, which is right if just one of them is of use.
    Whole,
    /// An equal part, which is right if all are.
    Shared,
}

pub struct Market {
    /// Each node's candidates with their claims there, those of one candidate together.
    residents: std::rc::Rc<Dense<NodeId, Vec<(usize, ClaimId)>>>,
    pricing: Pricing,
}

/// A candidate on one node.
struct Resident {
    index: usize,
    price: f64,
    /// Of each resource that the gang's pods ask for.
    amounts: SmallVec<[Total; 4]>,
    is_in_conflict: bool,
}

/// One pod set's search for room in one domain.
struct Survey<'s, 'a> {
    market: &'s Market,
    clearing: &'s Clearing<'a>,
    floor: &'s Floor<'a>,
    gauge: &'s Gauge,
    /// The pods that the domain lacks room for.
    lacking: u32,
    /// By candidate, the number of nodes among which its price is shared.
    sharers: &'s [u32],
}

impl Market {
    /// One for each way of pricing that could make a difference.
    pub fn all(search: &Search) -> Vec<Self> {
        let Some(floor) = &search.clearing.floor else { return Vec::new() };
        let mut residents: Dense<NodeId, Vec<(usize, ClaimId)>> = Dense::default();
        let mut any_spans = false;
        for entry in search.list {
            let mut last = None;
            for claim in search.clearing.pool.claims_of(search.clearing.candidate(entry.index)) {
                let node = floor.cluster.claim(claim).node;
                any_spans |= last.replace(node).is_some_and(|last| last != node);
                residents.entry(node).push((entry.index, claim));
            }
        }
        let residents = std::rc::Rc::new(residents);
        let pricings = [Pricing::Whole].into_iter().chain(any_spans.then_some(Pricing::Shared));
        pricings.map(|pricing| Self { residents: residents.clone(), pricing }).collect()
    }

    fn on(&self, node: NodeId) -> impl Iterator<Item = &[(usize, ClaimId)]> {
        self.residents.get(node).map_or(&[][..], Vec::as_slice).chunk_by(|a, b| a.0 == b.0)
    }

    /// The domains that could hold one pod set, cheapest first, each with its offers in the order to take them.
    pub fn domains(&self, clearing: &mut Clearing, set: usize, within: Option<Spot>) -> Vec<(Spot, Vec<Offer>)> {
        let Some(floor) = &clearing.floor else { return Vec::new() };
        let (gauge, tree) = (&floor.gauges[set], floor.tree(set));
        let mut spots = Vec::new();
        tree.walk(within.unwrap_or(tree.root()), gauge.scope, &|_| true, &mut |spot| spots.push(spot));
        let mut sharers = vec![0; clearing.pool.candidates.len()];
        let mut priced = Vec::new();
        let mut looks = 0;
        for spot in spots {
            let nodes = tree.nodes(spot);
            let usable = || nodes.iter().filter(|node| gauge.eligible.contains(**node)).flat_map(|node| self.on(*node));
            looks += nodes.len() + 8 * usable().count();
            if self.pricing == Pricing::Shared {
                usable().for_each(|claims| sharers[claims[0].0] = 0);
                usable().for_each(|claims| sharers[claims[0].0] += 1);
            }
            let has = if gauge.layers.is_empty() { gauge.room(spot).min(gauge.wanted.into()) as u32 } else { 0 };
            let survey =
                Survey { market: self, clearing, floor, gauge, lacking: gauge.wanted - has, sharers: &sharers };
            let mut offers = survey.offers(spot);
            priced.extend(shop(&mut offers, gauge.wanted).map(|price| (price, spot, offers)));
        }
        clearing.steps += looks as u64;
        priced.sort_by(|a, b| a.0.total_cmp(&b.0));
        priced.into_iter().map(|(_, spot, offers)| (spot, offers)).collect()
    }

    /// Takes victims until each pod set has room, the first in `domain`. Returns those of the offers that are left.
    pub fn clear(&self, search: &mut Search, domain: Spot, offers: Vec<Offer>) -> Vec<Vec<usize>> {
        let sets = search.clearing.floor.as_ref().map_or(0, |floor| floor.sets);
        let mut first = Some((domain, offers));
        let (mut untaken, mut seated) = (Vec::new(), Vec::new());
        let mut ties: Vec<(Range<usize>, Spot)> = Vec::new();
        for set in 0..sets {
            let tie = search.clearing.floor.as_ref().and_then(|floor| floor.gauges[set].tie.clone());
            let within = ties.iter().find(|(sets, _)| tie.as_ref().is_some_and(|tie| tie.0 == *sets)).map(|tie| tie.1);
            let chosen = first.take().or_else(|| self.domains(search.clearing, set, within).into_iter().next());
            let Some((domain, offers)) = chosen else { continue };
            for offer in offers.into_iter().filter(|offer| !offer.victims.is_empty()) {
                let gauge = search.clearing.floor.as_ref().map(|floor| &floor.gauges[set]);
                if gauge.is_some_and(|gauge| gauge.room(domain) >= gauge.wanted.into()) {
                    untaken.push(offer.victims);
                } else {
                    search.try_take_all(&offer.victims);
                }
            }
            let Some(floor) = search.clearing.floor.as_mut().filter(|_| set + 1 < sets) else { break };
            let nodes = floor.tree(set).nodes(domain);
            ties.extend(tie.zip(nodes.first()).map(|((sets, tier), node)| (sets, floor.tree(set).around(*node, tier))));
            // The next set must not count on the same room.
            let (shape, mut pods) = (floor.gauges[set].shape.clone(), u64::from(floor.gauges[set].wanted));
            for node in nodes {
                let share = floor.gauges[set].room(Spot::Node(node)).min(pods);
                for _ in 0..share {
                    let kit = floor.cluster.outfit(node, &shape.pod, &[], &Kit::Empty).unwrap_or_default();
                    seated.push(floor.cluster.imagine(node, shape.clone(), kit));
                }
                floor.refresh(node);
                pods -= share;
            }
        }
        if let Some(floor) = &mut search.clearing.floor {
            for claim in seated {
                let node = floor.cluster.claim(claim).node;
                floor.cluster.dismiss(claim);
                floor.refresh(node);
            }
        }
        untaken
    }
}

impl Survey<'_, '_> {
    /// In order of price per pod.
    fn offers(&self, spot: Spot) -> Vec<Offer> {
        let domain = match spot {
            Spot::Node(node) if self.gauge.eligible.contains(node) => return self.of_node(node),
            Spot::Node(_) => return Vec::new(),
            Spot::Domain(domain) => domain,
        };
        let tree = self.floor.cluster.tree(self.gauge.tree);
        let unit = self.gauge.unit(tree.tier(spot));
        let mut offers: Vec<Offer> =
            tree.children(domain).flat_map(|child| in_multiples(self.offers(child), unit)).collect();
        // Equal offers of one victim stay together, so that its price is paid once.
        offers.sort_by(|a, b| {
            a.rate()
                .total_cmp(&b.rate())
                .then(a.follows.cmp(&b.follows))
                .then(a.victims.first().cmp(&b.victims.first()))
        });
        offers
    }

    fn residents(&self, node: NodeId) -> Vec<Resident> {
        let (cluster, shape) = (&*self.floor.cluster, &self.gauge.shape);
        // Amounts do not say whose items are in the way, so all who have any go. Those that need not are spared later.
        let lacks_items = !shape.pod.wants.is_empty()
            && self.gauge.room(Spot::Node(node)) == 0
            && (cluster.room_but_for_items(node, shape) > 0 || shape.accelerators == 0);
        let resident = |claims: &[(usize, ClaimId)]| {
            let index = claims[0].0;
            let standing = || claims.iter().map(|(_, claim)| cluster.claim(*claim)).filter(|claim| !claim.lifted);
            let held = |resource| {
                let requests = standing().flat_map(|claim| &claim.shape.request);
                requests.filter(|(other, _)| *other == resource).map(|(_, amount)| Total::from(*amount)).sum()
            };
            Resident {
                index,
                price: self.clearing.candidate(index).cost.price()
                    / f64::from(self.sharers[index].clamp(1, self.lacking.max(1))),
                amounts: shape.request.iter().map(|(resource, _)| held(*resource)).collect(),
                is_in_conflict: standing()
                    .any(|claim| conflict(&shape.pod, &claim.shape.pod) || (lacks_items && claim.kit != Kit::Empty)),
            }
        };
        self.market.on(node).map(resident).collect()
    }

    /// Takes, again and again, the resident that is cheapest for what it frees of what the next pod lacks.
    fn of_node(&self, node: NodeId) -> Vec<Offer> {
        let request = &self.gauge.shape.request;
        let most = (self.gauge.room(Spot::Node(node)) + u64::from(self.lacking)).min(self.gauge.wanted.into()) as u32;
        let most = Total::from(most.max(1).min(self.gauge.most_on(self.floor.cluster, node)));
        let mut free: SmallVec<[Total; 4]> =
            request.iter().map(|(resource, _)| self.floor.cluster.free(node, *resource)).collect();
        let mut residents = self.residents(node);
        let (mut offers, mut next, mut pods) = (Vec::<Offer>::new(), Offer::default(), 0);
        loop {
            let choice = residents.iter().position(|resident| resident.is_in_conflict).or_else(|| {
                let room =
                    request.iter().zip(&free).map(|((_, each), free)| free / Total::from(*each)).fold(most, Total::min);
                if room > pods {
                    (next.pods, pods) = ((room - pods) as u32, room);
                    append(&mut offers, std::mem::take(&mut next));
                }
                // For each resource that the next pod lacks: all that could be of use, and what one pod takes.
                let lacks = request.iter().zip(&free).map(|((_, each), free)| (Total::from(*each), *free));
                let lacks: SmallVec<[(Total, f64); 4]> = lacks
                    .map(|(each, free)| (if free < each * (pods + 1) { each * most - free } else { 0 }, each as f64))
                    .collect();
                let worth = |resident: &Resident| -> f64 {
                    lacks
                        .iter()
                        .zip(&resident.amounts)
                        .map(|((lack, each), amount)| *amount.min(lack) as i64 as f64 / each)
                        .sum()
                };
                let rates = residents.iter().map(|resident| resident.price / worth(resident)).enumerate();
                rates
                    .filter(|(_, rate)| pods < most && rate.is_finite())
                    .min_by(|a, b| a.1.total_cmp(&b.1))
                    .map(|(at, _)| at)
            });
            let Some(resident) = choice.map(|at| residents.remove(at)) else { return offers };
            free.iter_mut().zip(&resident.amounts).for_each(|(free, amount)| *free += amount);
            next.price += resident.price;
            next.victims.push(resident.index);
        }
    }
}

/// Whether two pods cannot share a node, however large it is.
fn conflict(a: &PodShape, b: &PodShape) -> bool {
    let repels = |a: &PodShape, b: &PodShape| a.peers.anti_affinity.iter().any(|term| term.pods.matches(&b.identity));
    a.locks.iter().any(|lock| b.locks.iter().any(|other| lock.clashes(other))) || repels(a, b) || repels(b, a)
}

/// Adds an offer that depends on those before it. If it is the better bargain it joins them, to keep them in order.
fn append(offers: &mut Vec<Offer>, mut offer: Offer) {
    while let Some(mut last) = offers.pop_if(|last| last.rate() > offer.rate()) {
        last.absorb(offer);
        offer = last;
    }
    offer.follows = offers.last().is_some_and(|last| !last.victims.is_empty());
    offers.push(offer);
}

/// Joins offers into whole slices.
fn in_multiples(offers: Vec<Offer>, unit: u32) -> Vec<Offer> {
    if unit == 1 {
        return offers;
    }
    let (mut joined, mut next) = (Vec::new(), Offer::default());
    for offer in offers {
        next.absorb(offer);
        if next.pods >= unit {
            let rest = Offer { pods: next.pods % unit, ..Offer::default() };
            next.pods -= rest.pods;
            append(&mut joined, std::mem::replace(&mut next, rest));
        }
    }
    joined
}

/// The price of `wanted` pods. The best bargain may be far larger than what is still lacking, so a smaller offer that
/// completes the purchase for less is moved forward.
fn shop(offers: &mut [Offer], wanted: u32) -> Option<f64> {
    let (mut lacking, mut paid) = (wanted, 0.0);
    let mut best: Option<(f64, usize, usize)> = None;
    let largest = offers.iter().map(|offer| offer.pods).max()?;
    for (position, offer) in offers.iter().enumerate() {
        if lacking <= largest {
            let closers = offers
                .iter()
                .enumerate()
                .skip(position)
                .filter(|(at, closer)| closer.pods >= lacking && (*at == position || !closer.follows));
            let closer = closers.map(|(at, closer)| (paid + closer.price, position, at));
            best = best.into_iter().chain(closer).min_by(|a, b| a.0.total_cmp(&b.0));
        }
        if offer.pods >= lacking {
            break;
        }
        (lacking, paid) = (lacking - offer.pods, paid + offer.price);
    }
    let (price, position, at) = best?;
    offers[position..=at].rotate_right(1);
    Some(price)
}
