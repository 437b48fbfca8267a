//! The flags, and the kinds of value, that several commands take.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use clap::Args;
use muster_api::validation::is_dns_label;
use muster_controller::Api;

#[derive(Args)]
pub struct Connection {
    /// The kubeconfig file. By default it is found as kubectl finds it.
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use.
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl Connection {
    pub async fn find(self) -> Result<muster_controller::Cluster, muster_controller::Error> {
        muster_controller::find_cluster(self.kubeconfig.as_deref(), self.context).await
    }

    pub async fn connect(self) -> Result<Api, muster_controller::Error> {
        Api::connect(&self.find().await?).await
    }
}

/// As in Kubernetes' own flags, a bare `:PORT` means every interface.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let text = if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.to_owned() };
    let mut addresses = text.to_socket_addrs().map_err(|error| format!("{error}: expected HOST:PORT"))?;
    addresses.next().ok_or_else(|| "the host has no address".to_owned())
}

pub fn namespace(text: &str) -> Result<String, &'static str> {
    if is_dns_label(text) { Ok(text.to_owned()) } else { Err("expected a namespace's name") }
}
