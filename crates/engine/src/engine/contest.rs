//! Which queue's head is tried next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Sharing;
use crate::line::Turn;
use crate::quota::{AccountId, Bill, Books, Share};

/// How an account would stand among its siblings with a gang running: lower goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    priority: Reverse<i32>,
    borrows_for_it: bool,
    share: Share,
}

/// A queue's next gang.
#[derive(Clone, PartialEq, Eq)]
pub struct Entrant {
    pub turn: Turn,
    /// How far up the tree it would borrow. Fair sharing goes by the standings instead.
    level: u32,
    /// Under fair sharing, the root of its tree, and each account below that down to its queue.
    root: Option<AccountId>,
    path: SmallVec<[(AccountId, Standing); 3]>,
}

impl Entrant {
    pub fn by_level(turn: Turn, level: u32) -> Self {
        Self { turn, level, root: None, path: SmallVec::new() }
    }

    pub fn by_share(turn: Turn, mut books: Books, queue: AccountId, bill: &Bill) -> Self {
        let ledger = books.ledger;
        books.charge(queue, bill);
        let standing = |id| {
            let borrows_for_it = ledger.sharing(id) == Sharing::ByBorrowing
                && bill.iter().any(|(currency, _)| books.borrowed(id, *currency) > 0);
            (id, Standing { priority: Reverse(ledger.priority(id)), borrows_for_it, share: books.share(id) })
        };
        let mut path: SmallVec<_> =
            ledger.lineage(queue).filter(|id| ledger.parent(*id).is_some()).map(standing).collect();
        path.reverse();
        Self { turn, level: 0, root: ledger.root(queue), path }
    }
}

/// The winner of a tournament up each tree, in which siblings' winners meet by their standing, and then by turn.
/// Between trees, whoever borrows least goes first.
pub fn winner(entrants: &BTreeMap<AccountId, Entrant>) -> Option<AccountId> {
    let mut left: Vec<(AccountId, &Entrant)> = entrants.iter().map(|(queue, entrant)| (*queue, entrant)).collect();
    for depth in (0..left.iter().map(|(_, entrant)| entrant.path.len()).max()?).rev() {
        let mut best: FxHashMap<Option<AccountId>, (AccountId, &Entrant)> = FxHashMap::default();
        for (queue, entrant) in left.extract_if(.., |(_, entrant)| entrant.path.len() > depth) {
            let parent = depth.checked_sub(1).map_or(entrant.root, |above| Some(entrant.path[above].0));
            let key = |entrant: &Entrant| (entrant.path[depth].1, entrant.turn);
            let best = best.entry(parent).or_insert((queue, entrant));
            if key(entrant) < key(best.1) {
                *best = (queue, entrant);
            }
        }
        left.extend(best.into_values());
    }
    let borrows = |entrant: &Entrant| entrant.path.iter().filter(|(_, standing)| standing.borrows_for_it).count();
    left.into_iter().min_by_key(|(_, entrant)| (entrant.level, borrows(entrant), entrant.turn)).map(|(queue, _)| queue)
}
