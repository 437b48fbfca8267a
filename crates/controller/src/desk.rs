//! Questions for the scheduler's thread. They take turns, and only a bounded share of its time.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use muster_reconcile::Reconciler;
use tokio::sync::{self, mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout};

/// In the long run, questions take one part in so many of the thread's time.
const PARTS: u32 = 5;
/// So much work is done at once after a quiet spell.
const BURST: Duration = Duration::from_secs(2);
/// A question that has no answer by then is given up.
pub const PATIENCE: Duration = Duration::from_secs(8);
/// So many questions of one user may wait.
const MOST_OF_A_USER: usize = 64;

/// It is called with a reconciler that has just decided, or else dropped.
pub type Question = Box<dyn FnOnce(&mut Reconciler) + Send>;

/// Why a question has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    /// Too many were asked.
    Busy,
    /// This replica does not decide now.
    NotLeading,
}

/// When the work done so far will have been paid for.
struct Debt(Instant);

impl Debt {
    fn add(&mut self, cost: Duration, now: Instant) {
        self.0 = self.0.max(now - cost) + cost * PARTS;
    }

    /// When the next question may be put.
    fn allows(&self, now: Instant) -> Instant {
        now + self.0.saturating_duration_since(now + BURST * PARTS)
    }
}

pub struct Desk {
    questions: mpsc::Sender<Question>,
    debt: Arc<sync::Mutex<Debt>>,
    /// Only the first of each user's questions waits at the desk, so that nobody holds up the others.
    users: Mutex<BTreeMap<String, Weak<sync::Mutex<()>>>>,
}

impl Desk {
    pub fn new() -> (Self, mpsc::Receiver<Question>) {
        let ((questions, receiver), debt) = (mpsc::channel(1), sync::Mutex::new(Debt(Instant::now())));
        (Self { questions, debt: debt.into(), users: Mutex::default() }, receiver)
    }

    fn line_of(&self, user: &str) -> Arc<sync::Mutex<()>> {
        let mut users = self.users.lock().unwrap_or_else(PoisonError::into_inner);
        users.retain(|_, line| line.strong_count() > 0);
        let line = users.get(user).and_then(Weak::upgrade).unwrap_or_default();
        users.insert(user.to_owned(), Arc::downgrade(&line));
        line
    }

    /// Returns the answer, and how long it took the scheduler.
    pub async fn ask<T: Send + 'static>(
        &self,
        user: &str,
        question: impl FnOnce(&mut Reconciler) -> T + Send + 'static,
    ) -> Result<(T, Duration), Silence> {
        let line = self.line_of(user);
        if Arc::strong_count(&line) > MOST_OF_A_USER {
            return Err(Silence::Busy);
        }
        let turn = async {
            let (_first, mut debt) = (line.lock().await, self.debt.clone().lock_owned().await);
            sleep_until(debt.allows(Instant::now())).await;
            let (reply, answer) = oneshot::channel();
            // The debt goes along, so that one who hangs up has paid too.
            let question = move |reconciler: &mut Reconciler| {
                let (started, answer) = (Instant::now(), question(reconciler));
                debt.add(started.elapsed(), Instant::now());
                _ = reply.send((answer, started.elapsed()));
            };
            self.questions.send(Box::new(question)).await.map_err(|_| Silence::NotLeading)?;
            answer.await.map_err(|_| Silence::NotLeading)
        };
        timeout(PATIENCE, turn).await.unwrap_or(Err(Silence::Busy))
    }
}

#[cfg(test)]
mod tests {
    use muster_api::config::Config;

    use super::*;

    #[test]
    fn after_a_burst_questions_take_a_fifth_of_the_time() {
        let (start, cost) = (Instant::now(), Duration::from_millis(500));
        let (mut debt, mut now, mut starts) = (Debt(start), start, Vec::new());
        for _ in 0..9 {
            now = debt.allows(now);
            starts.push((now - start).as_millis());
            now += cost;
            debt.add(cost, now);
        }
        assert_eq!(starts, [0, 500, 1000, 1500, 2000, 2500, 5000, 7500, 10_000]);
    }

    #[tokio::test]
    async fn one_user_with_many_questions_holds_up_no_other() {
        let ((desk, mut questions), order) = (Desk::new(), Arc::new(Mutex::new(String::new())));
        let ask = |user: &'static str| {
            let order = order.clone();
            desk.ask(user, move |_| *order.lock().unwrap() += user)
        };
        let all = futures::future::join_all(std::iter::repeat_n("a", MOST_OF_A_USER + 1).chain(["b"]).map(ask));
        tokio::spawn(async move {
            while let Some(question) = questions.recv().await {
                question(&mut Reconciler::new(Config::default()));
            }
        });
        let refused = Vec::from_iter(all.await.into_iter().filter_map(Result::err));
        assert_eq!((refused, &order.lock().unwrap()[..3]), (vec![Silence::Busy], "aba"));
    }
}
