//! Free loopback ports for programs that must be told their port.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use crate::error::{Context, Error};

const ATTEMPTS: usize = 5;

/// Calls `start` with free addresses. Another program can take one before it is bound, so a clash is tried again.
pub(crate) async fn on_free_ports<const N: usize, T, F>(mut start: impl FnMut([SocketAddr; N]) -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    for _ in 1..ATTEMPTS {
        match start(free_addresses()?).await {
            Err(Error::Exited { log, .. }) if log.mentions("address already in use") => {}
            result => return result,
        }
    }
    start(free_addresses()?).await
}

fn free_addresses<const N: usize>() -> Result<[SocketAddr; N], Error> {
    let mut addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)); N];
    // Held to the end, so that the ports differ.
    let mut listeners = Vec::with_capacity(N);
    for address in &mut addresses {
        let action = || "find a free port".into();
        let listener = TcpListener::bind(*address).context(action)?;
        *address = listener.local_addr().context(action)?;
        listeners.push(listener);
    }
    Ok(addresses)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::process::Guard;

    /// How many times a program that always fails with `message` is started.
    async fn attempts(message: &str) -> usize {
        let guard = Guard::new(&std::env::temp_dir()).unwrap();
        let mut attempts = 0;
        let result = on_free_ports(|[first, second]| {
            assert_ne!(first, second);
            attempts += 1;
            let process = guard.spawn("server", Command::new("/bin/sh").args(["-c", r#"echo "$0"; exit 1"#, message]));
            async { process?.succeeded().await }
        });
        assert!(result.await.is_err());
        attempts
    }

    #[tokio::test]
    async fn only_a_clash_is_tried_again() {
        assert_eq!(attempts("Address already in use (os error 98)").await, ATTEMPTS);
        assert_eq!(attempts("unknown flag").await, 1);
    }
}
