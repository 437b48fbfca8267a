//! Volcano's configuration of an agent, and the settings that it comes to on one node.

mod features;
mod file;
mod settings;
#[cfg(test)]
mod tests;

pub use self::features::{Feature, Features};
pub use self::file::{AgentConfig, Choices};
pub use self::settings::{Settings, Throttling, Watermarks};
