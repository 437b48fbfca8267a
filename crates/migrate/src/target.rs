//! What to migrate to.

use std::str::FromStr;

use muster_api::upstream::{Edition, GROUP, GangKind};

/// The version that objects are rewritten to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// Objects in Muster's own group are current, so they move only to an edition that was asked for.
    chosen: Option<Edition>,
}

/// A version that cannot be migrated to.
#[derive(Debug, thiserror::Error)]
pub enum BadTarget {
    /// It is v1alpha1.
    #[error("v1alpha1 has no PodGroups, so it cannot be migrated to: use v1alpha2, v1alpha3 or v1beta1")]
    TooOld,
    /// It is not a version of the gang API.
    #[error("expected v1alpha2, v1alpha3, v1beta1 or scheduling.muster.dev/v1beta1")]
    Unknown,
}

impl FromStr for Target {
    type Err = BadTarget;

    fn from_str(text: &str) -> Result<Self, BadTarget> {
        match Edition::of(text).or_else(|| Edition::of(&format!("{GROUP}/{text}"))) {
            Some(Edition::V1Alpha1) => Err(BadTarget::TooOld),
            None => Err(BadTarget::Unknown),
            chosen => Ok(Self { chosen }),
        }
    }
}

impl Target {
    pub(crate) fn edition(self) -> Edition {
        self.chosen.unwrap_or(Edition::V1Beta1)
    }

    /// The edition that an object goes to.
    pub(crate) fn destination(self, from: Edition, kind: GangKind) -> Edition {
        match (from, self.edition(), kind) {
            (Edition::Muster, ..) if self.chosen.is_none() => from,
            (from, to, _) if from == to => from,
            (_, Edition::V1Beta1, GangKind::CompositePodGroup) => Edition::V1Alpha3,
            (_, to, _) => to,
        }
    }

    /// Whether it is served by Kubernetes 1.37, which has lost two feature gates.
    pub(crate) fn is_of_1_37(self) -> bool {
        matches!(self.edition(), Edition::V1Alpha3 | Edition::V1Beta1)
    }
}
