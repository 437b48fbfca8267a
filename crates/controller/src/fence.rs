//! Keeps a leader from sending anything after its deadline, however long it was frozen.
//!
//! A request can wait in a connection pool or behind a handshake, so the check is made at the socket.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime};

use hyper_util::client::legacy::connect::{Connected, Connection};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// A time on both clocks, as the monotonic one stands still while a machine is suspended.
#[derive(Clone, Copy, Debug)]
pub struct Moment(Instant, SystemTime);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    /// The longer of the two clocks' answers.
    pub fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

/// Open for some time after each renewal. Once it has shut, it stays shut.
#[derive(Clone, Debug)]
pub struct Fence {
    renewed: Arc<Mutex<Option<Moment>>>,
    span: Duration,
}

impl Fence {
    pub fn new(renewed: Moment, span: Duration) -> Self {
        Self { renewed: Arc::new(Mutex::new(Some(renewed))), span }
    }

    /// One that needs no renewal.
    pub fn endless() -> Self {
        Self::new(Moment::now(), Duration::MAX)
    }

    fn state(&self) -> MutexGuard<'_, Option<Moment>> {
        let mut renewed = self.renewed.lock().unwrap_or_else(PoisonError::into_inner);
        renewed.take_if(|renewed| renewed.elapsed() >= self.span);
        renewed
    }

    /// How long it stays open without another renewal. `None` once it has shut.
    pub fn remaining(&self) -> Option<Duration> {
        self.state().map(|renewed| self.span.saturating_sub(renewed.elapsed()))
    }

    pub fn is_open(&self) -> bool {
        self.state().is_some()
    }

    /// `sent` is when the renewal left, since others count from no earlier than that.
    pub fn renew(&self, sent: Moment) {
        self.state().iter_mut().for_each(|renewed| *renewed = sent);
    }

    pub fn shut(&self) {
        *self.state() = None;
    }
}

/// A socket that takes no more bytes once its fence has shut.
pub struct Fenced(pub TcpStream, pub Fence);

impl AsyncWrite for Fenced {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        match self.1.is_open() {
            true => Pin::new(&mut self.0).poll_write(context, bytes),
            false => Poll::Ready(Err(io::Error::other("this replica no longer leads"))),
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

impl AsyncRead for Fenced {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, into)
    }
}

impl Connection for Fenced {
    fn connected(&self) -> Connected {
        self.0.connected()
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_suspended_machine_wakes_to_a_shut_fence_that_no_renewal_opens() {
        let fence = Fence::new(Moment(Instant::now(), SystemTime::now() - 2 * HOUR), HOUR);
        fence.renew(Moment::now());
        assert_eq!(fence.remaining(), None);
    }

    #[tokio::test]
    async fn an_open_connection_takes_nothing_after_the_fence_shuts() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let fence = Fence::new(Moment::now(), HOUR);
        let mut socket = Fenced(TcpStream::connect(listener.local_addr().unwrap()).await.unwrap(), fence.clone());

        socket.write_all(b"before").await.unwrap();
        fence.shut();
        socket.write_all(b"after").await.unwrap_err();

        drop(socket);
        let mut received = String::new();
        listener.accept().await.unwrap().0.read_to_string(&mut received).await.unwrap();
        assert_eq!(received, "before");
    }
}
