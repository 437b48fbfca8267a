//! The spec of a claim as a want.

use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::api::resource::v1::{
    DeviceConstraint, DeviceRequest, DeviceSubRequest, DeviceToleration, ExactDeviceRequest, ResourceClaimSpec,
};
use muster_engine::{
    Accord, Alternatives, Ask, ClaimFault, Criterion, Extent, Intent, MOST_PICKS, Name, Relation, Want, WantId,
};

use super::{Depot, FAMILY};
use crate::amounts::nanos;
use crate::selectors;

fn invalid(cause: String) -> ClaimFault {
    ClaimFault::Invalid(cause.into())
}

/// A request's alternatives, each with the name that an allocation gives it.
pub(super) fn alternatives(request: &DeviceRequest) -> Vec<(String, ExactDeviceRequest)> {
    let exact = |sub: &DeviceSubRequest| {
        let DeviceSubRequest { name, allocation_mode, capacity, count, device_class_name, selectors, tolerations } =
            sub.clone();
        let exact = ExactDeviceRequest {
            admin_access: None,
            allocation_mode,
            capacity,
            count,
            device_class_name,
            selectors,
            tolerations,
        };
        (format!("{}/{name}", request.name), exact)
    };
    let only = request.exactly.iter().map(|exact| (request.name.clone(), exact.clone()));
    only.chain(request.first_available.iter().flatten().map(exact)).collect()
}

pub(super) fn requests(spec: &ResourceClaimSpec) -> impl Iterator<Item = &DeviceRequest> {
    spec.devices.iter().flat_map(|devices| devices.requests.iter().flatten())
}

fn accord(constraint: &DeviceConstraint) -> Result<Accord, ClaimFault> {
    let (attribute, relation) = match (&constraint.match_attribute, &constraint.distinct_attribute) {
        (Some(name), _) => (name.into(), Relation::Same),
        (_, Some(name)) => (name.into(), Relation::Distinct),
        (None, None) => return Err(invalid("a constraint is of a kind that is not supported".to_owned())),
    };
    Ok(Accord { attribute, relation, asks: constraint.requests.iter().flatten().map(Name::from).collect() })
}

impl Depot {
    pub(super) fn ask(
        &self,
        name: &str,
        request: &ExactDeviceRequest,
        mut criteria: Vec<Criterion>,
    ) -> Result<Ask, ClaimFault> {
        let own = self.selectors.criteria(request.selectors.iter().flatten());
        criteria.extend(own.map_err(|cause| invalid(format!("in request {name}, {cause}")))?);
        let extent = match (request.allocation_mode.as_deref(), request.count.unwrap_or(1)) {
            (Some("All"), _) => Extent::All,
            (None | Some("" | "ExactCount"), count @ 0..) => {
                Extent::Exactly(count.max(1).try_into().unwrap_or(u32::MAX))
            }
            (None | Some("" | "ExactCount"), _) => return Err(invalid(format!("request {name} has a negative count"))),
            (Some(mode), _) => return Err(invalid(format!("request {name} has the unknown allocationMode {mode}"))),
        };
        let toleration = |it: &DeviceToleration| {
            let DeviceToleration { effect, key, operator, toleration_seconds, value } = it.clone();
            selectors::toleration(&Toleration { effect, key, operator, toleration_seconds, value })
        };
        let amounts = request.capacity.iter().flat_map(|it| it.requests.iter().flatten());
        Ok(Ask {
            name: name.into(),
            family: FAMILY.into(),
            class: (&request.device_class_name).into(),
            criteria,
            extent,
            amounts: amounts.map(|(name, amount)| (name.into(), nanos(amount))).collect(),
            tolerations: request.tolerations.iter().flatten().map(toleration).collect(),
            intent: if request.admin_access == Some(true) { Intent::Oversee } else { Intent::Use },
        })
    }

    pub(super) fn want(&self, id: WantId, shared: Option<Name>, spec: &ResourceClaimSpec) -> Result<Want, ClaimFault> {
        let part = |request: &DeviceRequest| {
            let asks = alternatives(request)
                .into_iter()
                .map(|(name, exact)| self.ask(&name, &exact, self.criteria_of(&exact.device_class_name)?));
            match asks.collect::<Result<Vec<_>, _>>()? {
                asks if asks.is_empty() => {
                    Err(invalid(format!("request {} is of a kind that is not supported", request.name)))
                }
                asks => Ok(Alternatives { asks, resource: None }),
            }
        };
        let parts: Vec<Alternatives> = requests(spec).map(part).collect::<Result<_, _>>()?;
        let least = |ask: &Ask| if let Extent::Exactly(count) = ask.extent { count as usize } else { 1 };
        let count: usize = parts.iter().filter_map(|part| part.asks.iter().map(least).min()).sum();
        if count > MOST_PICKS {
            return Err(invalid(format!("it asks for {count} devices, and a claim can have {MOST_PICKS}")));
        }
        let constraints = spec.devices.iter().flat_map(|devices| devices.constraints.iter().flatten());
        Ok(Want { id, shared, parts, accords: constraints.map(accord).collect::<Result<_, _>>()? })
    }

    /// What a want of a pod's own is sure to take of its node, by the resources that stand for the classes.
    pub(super) fn counted<'a>(&'a self, want: &'a Want) -> impl Iterator<Item = (Name, i64)> + 'a {
        let own = want.parts.iter().filter(|_| want.shared.is_none());
        own.filter_map(|Alternatives { asks, .. }| {
            let class = &asks.first()?.class;
            let count = |ask: &Ask| match ask.extent {
                _ if ask.class != *class || ask.intent == Intent::Oversee || self.oddities.contains_key(class) => 0,
                Extent::Exactly(count) => count.into(),
                Extent::All => 1,
            };
            Some((self.resource_of(class), asks.iter().map(count).min().filter(|count| *count > 0)?))
        })
    }
}
