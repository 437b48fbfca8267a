//! The nodes in order of score, kept for the shapes that were last placed, so that a small gang looks at few of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Cluster, NodeId, ResourceId, Shape};
use crate::store::Dense;
use crate::{Name, Points, Total};

/// Each costs a little at every change of a node.
const RANKINGS: usize = 32;

/// Lower is better. A node that has no room has no score.
type Place = (Reverse<Option<Points>>, Name);

/// It follows claims, and no trial.
pub struct Ranking {
    shape: Arc<Shape>,
    order: BTreeMap<Place, NodeId>,
    places: Dense<NodeId, Option<Place>>,
}

impl Ranking {
    fn is_for(&self, shape: &Shape) -> bool {
        (&self.shape.request, &self.shape.scores) == (&shape.request, &shape.scores)
    }

    fn file(&mut self, cluster: &Cluster, id: NodeId, free: impl Fn(ResourceId) -> Total) {
        self.places.entry(id).take().map(|old| self.order.remove(&old));
        if cluster.has_node(id) {
            let has_room = self.shape.request.iter().all(|(resource, amount)| free(*resource) >= Total::from(*amount));
            let score = has_room.then(|| cluster.score_with(id, &self.shape, 1, &free));
            let place = (Reverse(score), cluster.node(id).name.clone());
            self.order.insert(place.clone(), id);
            *self.places.entry(id) = Some(place);
        }
    }
}

impl Cluster {
    /// The score of a node with this many more pods of a shape on it.
    pub fn score(&self, node: NodeId, shape: &Shape, pods: u32) -> Points {
        self.score_with(node, shape, pods, |resource| self.free(node, resource))
    }

    fn score_with(&self, node: NodeId, shape: &Shape, pods: u32, free: impl Fn(ResourceId) -> Total) -> Points {
        crate::model::score(&shape.scores, |resource| {
            let all = Some(self.allocatable(node, *resource)).filter(|all| *all > 0)?;
            let each = shape.request.iter().find(|(asked, _)| asked == resource).map_or(0, |(_, amount)| *amount);
            let used = all - free(*resource) + Total::from(each) * Total::from(pods);
            Some((used as f64 / all as f64).clamp(0.0, 1.0))
        })
    }

    fn allocatable(&self, node: NodeId, resource: ResourceId) -> Total {
        self.allocatable.get(resource).map_or(0, |column| column.value(node))
    }

    /// Makes [`Self::best_first`] good for a shape that has scores.
    pub fn rank_for(&mut self, shape: &Arc<Shape>) {
        let known = self.rankings.iter().rposition(|ranking| ranking.is_for(shape));
        let ranking = known.map(|at| self.rankings.remove(at)).unwrap_or_else(|| self.rank(shape));
        if self.rankings.len() == RANKINGS {
            self.rankings.remove(0);
        }
        self.rankings.push(ranking);
    }

    fn rank(&self, shape: &Arc<Shape>) -> Ranking {
        let mut ranking = Ranking { shape: shape.clone(), order: BTreeMap::new(), places: Dense::default() };
        for (id, node) in self.nodes.iter() {
            // A trial may be under way, so this goes by the claims.
            let free = |resource| {
                let requests = node.claims.iter().flat_map(|claim| &self.claims[*claim].shape.request);
                let held = requests.filter(|(each, _)| *each == resource).map(|(_, amount)| Total::from(*amount));
                self.allocatable(id, resource) - held.sum::<Total>()
            };
            ranking.file(self, id, free);
        }
        ranking
    }

    pub(super) fn rerank(&mut self, id: NodeId) {
        let mut rankings = std::mem::take(&mut self.rankings);
        rankings.iter_mut().for_each(|ranking| ranking.file(self, id, |resource| self.free(id, resource)));
        self.rankings = rankings;
    }

    /// The nodes that may have room for a shape, each with its score before any trial began. `None` unless it is ranked.
    pub fn best_first(&self, shape: &Shape) -> Option<impl Iterator<Item = (Points, NodeId)>> {
        let ranking = self.rankings.iter().rfind(|ranking| ranking.is_for(shape))?;
        // Lifting a claim frees room that the order does not know of.
        let unscored = (self.lifted > 0).then(Points::default);
        Some(ranking.order.iter().map_while(move |((Reverse(score), _), id)| Some((score.or(unscored)?, *id))))
    }
}
