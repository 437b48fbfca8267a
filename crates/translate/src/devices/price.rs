//! What devices cost in quota. That is settled before they are chosen, so it is the most that they can come to.

use std::collections::{BTreeMap, HashMap};

use muster_api::config::{DeviceClassMapping, DeviceSource, Measure};
use muster_api::quantity::Quantity;
use muster_engine::{
    Access, Amount, Ask, Extent, Intent, Item, MOST_PICKS, Name, PodShape, Portion, Resources, Total, Want, WantId,
};

use super::{Depot, Pool, demand, selector};
use crate::amounts::{self, Amounts, merge};
use crate::group::sum;

/// What a pod with devices is charged for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tab {
    /// Its request, with its own devices under the names that they are mapped to.
    pub(crate) own: Resources,
    /// By claim, the devices that it shares.
    pub(crate) shared: BTreeMap<Name, Resources>,
}

impl Depot {
    /// `None` if a pod is charged for its request alone.
    pub fn tab(&self, shape: &PodShape, mappings: &[DeviceClassMapping]) -> Option<Tab> {
        let mut wants = shape.wants.iter().filter(|want| matches!(want.id, WantId::Devices(_))).peekable();
        wants.peek()?;
        let Tab { mut own, mut shared } = Tab { own: shape.request.clone(), shared: BTreeMap::new() };
        for want in wants {
            let (counted, price) = match &want.shared {
                Some(claim) => {
                    shared.insert(claim.clone(), self.price(want, mappings));
                    continue;
                }
                None if want.id == demand::extended_id() => self.extended_price(want, &shape.request, mappings),
                None => {
                    let each = Vec::from_iter(self.counted(want).map(|count| Resources::from_iter([count])));
                    (sum(&each), self.price(want, mappings))
                }
            };
            own = sum([&own.less(&counted), &price]);
        }
        Some(Tab { own, shared })
    }

    /// An extended resource costs the same whether a device plugin or a class provides it.
    fn extended_price(
        &self,
        want: &Want,
        request: &Resources,
        mappings: &[DeviceClassMapping],
    ) -> (Resources, Resources) {
        let mut asked = BTreeMap::<&Name, u32>::new();
        for ask in want.asks() {
            let count = asked.entry(&ask.class).or_default();
            *count = count.saturating_add(if let Extent::Exactly(count) = ask.extent { count } else { 0 });
        }
        let (mut counted, mut price) = (Vec::new(), Amounts::new());
        for (class, count) in asked {
            let (resource, first) = (self.resource_of(class), want.asks().find(|ask| ask.class == *class));

            let whole = first.map(|ask| Ask { extent: Extent::Exactly(count), ..ask.clone() });
            whole.iter().for_each(|ask| merge(&mut price, &self.price_of(ask, mappings), Amount::saturating_add));
            counted.push((resource.clone(), request.get(&resource).min(count.into())));
        }
        (counted.into_iter().collect(), price.into_iter().collect())
    }

    fn price(&self, want: &Want, mappings: &[DeviceClassMapping]) -> Resources {
        let mut total = Amounts::new();
        for part in &want.parts {
            let mut most = Amounts::new();
            let used = part.asks.iter().filter(|ask| ask.intent == Intent::Use);
            used.for_each(|ask| merge(&mut most, &self.price_of(ask, mappings), Amount::max));
            merge(&mut total, &most, Amount::saturating_add);
        }
        total.into_iter().collect()
    }

    /// A class that is not mapped, or whose price cannot be found, is charged as the resource that stands for it.
    fn price_of(&self, ask: &Ask, mappings: &[DeviceClassMapping]) -> Amounts {
        let count = match ask.extent {
            Extent::Exactly(count) => count.into(),
            Extent::All => self.most_within_reach(ask),
        };
        let price = |(index, DeviceClassMapping { name, sources, .. }): (usize, &DeviceClassMapping)| {
            let dearest = |pool: &Pool, items: &[&Item]| {
                let each =
                    items.iter().flat_map(|item| sources.iter().filter_map(|it| self.measure(it, ask, pool, item)));
                Some(amounts::amount(name, &Quantity::parse(&format!("{}n", each.max()?)).ok()?))
            };
            let each =
                if sources.is_empty() { 1 } else { self.survey(Some(index), ask, dearest).map(|(_, it)| it).max()? };
            Some((name.clone(), each.saturating_mul(count)))
        };
        let own =
            mappings.iter().enumerate().filter(|(_, it)| it.device_class_names.iter().any(|name| **name == *ask.class));
        let priced = own.map(price).collect::<Option<Amounts>>().filter(|all| !all.is_empty());
        priced.unwrap_or_else(|| [(self.resource_of(&ask.class).to_string(), count)].into())
    }

    /// How many suitable devices a node may reach: the most of any node's own, and of any that several nodes share.
    fn most_within_reach(&self, ask: &Ask) -> Amount {
        let mut sums = HashMap::<&Access, Amount>::new();
        for (pool, count) in self.survey(None, ask, |_, items| Some(items.len() as Amount)) {
            pool.spec.items.first().into_iter().for_each(|item| *sums.entry(&item.access).or_default() += count);
        }
        let most = |is_own: bool| sums.iter().filter(|(at, _)| at.node.is_some() == is_own).map(|(_, sum)| *sum).max();
        [true, false].into_iter().filter_map(most).sum::<Amount>().clamp(1, MOST_PICKS as Amount)
    }

    /// For each pool, the value of those of its devices that suit an ask.
    fn survey(
        &self,
        mapping: Option<usize>,
        ask: &Ask,
        value: impl Fn(&Pool, &[&Item]) -> Option<Amount>,
    ) -> impl Iterator<Item = (&Pool, Amount)> {
        const CACHED: usize = 64;
        self.has_priced.set(true);
        let key = (mapping, Ask { name: Name::default(), extent: Extent::All, ..ask.clone() });
        let of = move |pool: &Pool| {
            let mut prices = pool.prices.borrow_mut();
            if let Some(known) = prices.get(&key) {
                return *known;
            } else if prices.len() >= CACHED {
                prices.clear();
            }
            let suits = |item: &&Item| ask.portion(item).is_some() && selector::passes(&ask.criteria, item) == Ok(true);
            *prices.entry(key.clone()).or_insert(value(pool, &Vec::from_iter(pool.spec.items.iter().filter(suits))))
        };
        self.pools.values().filter_map(move |pool| Some((pool, of(pool)?)))
    }

    fn measure(&self, source: &DeviceSource, ask: &Ask, pool: &Pool, item: &Item) -> Option<Total> {
        let (DeviceSource::Counter(of) | DeviceSource::Capacity(of)) = source;
        let Measure { name, driver, device_selector } = of;
        // A selector that fails must not make devices free.
        let verdict = || self.selectors.criteria(device_selector).and_then(|all| selector::passes(&all, item));
        if **driver != *item.maker || verdict() == Ok(false) {
            return None;
        }
        match (source, ask.portion(item)?) {
            (DeviceSource::Counter(_), _) => {
                item.draws.iter().filter(|(at, _)| *pool.counter_names[*at] == **name).map(|(_, amount)| *amount).max()
            }
            (_, Portion::Share(shares)) => {
                shares.iter().find(|(of, _)| item.is_same(of, name)).map(|(_, amount)| *amount)
            }
            _ => item.capacities.iter().find(|it| item.is_same(&it.name, name)).map(|it| it.total),
        }
    }
}
