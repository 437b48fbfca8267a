//! Muster's, Kueue's and Volcano's configuration files.

use muster_api::config::{self, Loaded};
use muster_api::document;
use muster_api::text::json;

const FILE: &str = "config.yaml";

fn load(content: &[u8]) -> Result<Loaded, config::Error> {
    config::resolve(document::parse(FILE, content)?)
}

pub fn check(input: &[u8]) {
    let Loaded { config, warnings } = match load(input) {
        Ok(loaded) => loaded,
        Err(error) => return assert!(error.to_string().starts_with(FILE), "the file is not named: {error}"),
    };
    muster_translate::policy(&config);

    let documents = document::parse(FILE, input).unwrap();
    let as_json: String = documents.iter().map(|document| json(&document.value).unwrap()).collect();
    let twice = load(as_json.repeat(2).as_bytes()).expect("what is valid once is valid twice, and as JSON");
    assert_eq!(twice.config, config, "saying it all again changes nothing");
    assert_eq!(twice.warnings.len(), 2 * warnings.len());
}
