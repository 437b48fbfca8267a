//! The two kinds of quota that Muster adds by annotations: a share of live capacity, and a cap on a LocalQueue.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{ResourceGroup, ResourceList};
use crate::keys::{CAP, CAPACITY_SHARE};
use crate::quantity::Quantity;
use crate::validation::{FieldError, syntax};

/// Shares are kept in these parts of the whole, which is exact for percentages with four decimals.
const WHOLE: i128 = 1_000_000;

/// Reads an annotation that is a list. Its first fault counts.
fn read<T: Default>(
    metadata: &ObjectMeta,
    key: &str,
    mut add: impl FnMut(&mut T, &str) -> Result<(), String>,
) -> Result<Option<T>, FieldError> {
    let Some(text) = metadata.annotations.as_ref().and_then(|all| all.get(key)) else { return Ok(None) };
    let mut all = T::default();
    for entry in text.split(',').map(str::trim) {
        let fault =
            |cause| FieldError::new(format_args!("metadata.annotations[{key}]"), format_args!("{entry:?} {cause}"));
        add(&mut all, entry).map_err(fault)?;
    }
    Ok(Some(all))
}

/// The cap of a LocalQueue.
pub fn cap(queue: &ObjectMeta) -> Result<Option<ResourceList>, FieldError> {
    read(queue, CAP, |all: &mut ResourceList, entry| {
        let (name, amount) = entry.split_once('=').ok_or("must be a resource and an amount, as in nvidia.com/gpu=5")?;
        syntax::qualified_name(name.trim()).map_err(|cause| format!("has a resource that {cause}"))?;
        let amount = Quantity::parse(amount.trim()).map_err(|cause| format!("has a bad amount: {cause}"))?;
        syntax::not_negative(amount).map_err(|cause| format!("has an amount that {cause}"))?;
        all.insert(name.trim().to_owned(), amount).map_or(Ok(()), |_| Err("names a resource twice".to_owned()))
    })
}

/// The parts of their flavors' nodes that stand in for some nominal quotas, by flavor and resource. `None` is any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CapacityShares(BTreeMap<(Option<String>, Option<String>), i128>);

impl CapacityShares {
    /// Those of a ClusterQueue or Cohort: entries such as `50%`, `a100=50%` and `a100:nvidia.com/gpu=12.5%`.
    pub fn of(metadata: &ObjectMeta, groups: &[ResourceGroup]) -> Result<Option<Self>, FieldError> {
        read(metadata, CAPACITY_SHARE, |Self(all), entry| {
            let (scope, share) =
                entry.split_once('=').map_or((None, entry), |(scope, share)| (Some(scope.trim()), share));
            let percent = share.trim().strip_suffix('%').and_then(|number| number.parse::<f64>().ok());
            let percent =
                percent.filter(|it| (0.0..=100.0).contains(it)).ok_or("must end in a share from 0% to 100%")?;
            let (flavor, resource) =
                scope.and_then(|it| it.split_once(':')).map_or((scope, None), |(a, b)| (Some(a), Some(b)));
            if let Some(name) = flavor {
                let mut flavors = groups.iter().flat_map(|group| &group.flavors);
                let quotas =
                    flavors.find(|it| it.name == name).ok_or("names a flavor that spec.resourceGroups lacks")?;
                if resource.is_some_and(|name| quotas.resources.iter().all(|quota| quota.name != name)) {
                    return Err("names a resource that the flavor has no quota for".to_owned());
                }
            }
            let (key, part) = ((flavor.map(String::from), resource.map(String::from)), percent / 100.0 * WHOLE as f64);
            all.insert(key, part.round() as i128).map_or(Ok(()), |_| Err("sets a share twice".to_owned()))
        })
    }

    /// The quota that follows from a capacity, rounded down, if there is a share. The narrowest entry counts.
    pub fn quota(&self, flavor: &str, resource: &str, capacity: i128) -> Option<i128> {
        let scopes = [(Some(flavor), Some(resource)), (Some(flavor), None), (None, None)];
        let part = scopes.iter().find_map(|(a, b)| self.0.get(&(a.map(String::from), b.map(String::from))))?;
        Some(capacity.saturating_mul(*part) / WHOLE)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn annotated(key: &str, text: &str) -> ObjectMeta {
        ObjectMeta { annotations: Some([(key.to_owned(), text.to_owned())].into()), ..ObjectMeta::default() }
    }

    fn shares(text: &str) -> Result<Option<CapacityShares>, FieldError> {
        let resources = ["cpu", "nvidia.com/gpu"].map(|name| json!({"name": name, "nominalQuota": 0}));
        let flavors = ["a", "b"].map(|name| json!({"name": name, "resources": resources}));
        let group = serde_json::from_value(json!({"coveredResources": [], "flavors": flavors})).unwrap();
        CapacityShares::of(&annotated(CAPACITY_SHARE, text), &[group])
    }

    #[test]
    fn the_narrowest_share_counts_and_is_rounded_down() {
        let all = shares("10%, a = 29%, a:nvidia.com/gpu=12.5%").unwrap().unwrap();
        let quotas = [("b", "cpu"), ("a", "cpu"), ("a", "nvidia.com/gpu")].map(|(a, b)| all.quota(a, b, 100));
        assert_eq!(quotas, [Some(10), Some(29), Some(12)]);
        assert_eq!(shares("a=50%").unwrap().unwrap().quota("b", "cpu", 100), None);
    }

    #[test]
    fn a_malformed_entry_is_named() {
        for text in ["", "50", "101%", "-1%", "NaN%", "c=5%", "a:memory=5%", "a=5%,a=6%", "5%,"] {
            assert!(shares(text).unwrap_err().to_string().contains(CAPACITY_SHARE), "{text}");
        }
        for text in ["", "5", "cpu=-1", "cpu=lots", "a b=1", "cpu=1,cpu=2"] {
            assert!(cap(&annotated(CAP, text)).unwrap_err().to_string().contains(CAP), "{text}");
        }
        assert_eq!(cap(&annotated(CAP, "cpu=500m, pods = 3")).unwrap().unwrap()["cpu"].millis(), 500);
    }
}
