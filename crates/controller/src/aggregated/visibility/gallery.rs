//! One panorama for everybody, made anew only as often as its cost allows.

use std::sync::Arc;
use std::time::Duration;

use muster_insight::Panorama;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::desk::{Desk, PATIENCE, Silence};

/// A panorama is fresh for so many times as long as it took.
const KEEPING: u32 = 10;
const LONGEST_KEEPING: Duration = Duration::from_secs(5);
/// No user has this name, so it waits behind nobody's other questions.
const EVERYBODY: &str = "";

pub struct Gallery {
    desk: Arc<Desk>,
    /// With the time until which it is fresh. It is shown for as long again, while the next is made.
    shown: watch::Sender<Option<(Arc<Panorama>, Instant)>>,
    /// It is held while one is made.
    easel: Arc<Mutex<()>>,
}

impl Gallery {
    pub fn new(desk: Arc<Desk>) -> Arc<Self> {
        Arc::new(Self { desk, shown: watch::Sender::new(None), easel: Arc::default() })
    }

    pub async fn panorama(self: &Arc<Self>) -> Result<Arc<Panorama>, Silence> {
        let shown = self.shown.borrow().clone();
        let Some((panorama, fresh_until)) = shown else {
            return timeout(PATIENCE, self.first()).await.unwrap_or(Err(Silence::Busy));
        };
        if fresh_until < Instant::now()
            && let Ok(easel) = self.easel.clone().try_lock_owned()
        {
            let gallery = self.clone();
            tokio::spawn(async move {
                _ = gallery.make().await;
                drop(easel);
            });
        }
        Ok(panorama)
    }

    async fn first(self: &Arc<Self>) -> Result<Arc<Panorama>, Silence> {
        let _easel = self.easel.lock().await;
        let made_meanwhile = self.shown.borrow().clone();
        if let Some((panorama, _)) = made_meanwhile { Ok(panorama) } else { self.make().await }
    }

    async fn make(self: &Arc<Self>) -> Result<Arc<Panorama>, Silence> {
        let (panorama, cost) = self.desk.ask(EVERYBODY, Panorama::of).await?;
        let (panorama, keeping, gallery) = (Arc::new(panorama), (cost * KEEPING).min(LONGEST_KEEPING), self.clone());
        let fresh_until = Instant::now() + keeping;
        self.shown.send_replace(Some((panorama.clone(), fresh_until)));
        tokio::spawn(async move {
            sleep(2 * keeping).await;
            gallery.shown.send_modify(|shown| _ = shown.take_if(|(_, its_time)| *its_time == fresh_until));
        });
        Ok(panorama)
    }
}
