//! `muster lint` on Kueue's first example.

use std::process::Command;

#[test]
fn the_quick_start_lints_clean_unless_its_flavor_is_misspelt() {
    let text = std::fs::read_to_string(crate::root().join("kueue/getting-started/quick-start-setup.yaml")).unwrap();
    let lint = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_muster")).arg("lint").arg(file.path()).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };

    assert_eq!(lint(&text), (Some(0), String::new()));
    let (status, findings) = lint(&text.replace("- name: \"default-flavor\"", "- name: \"defualt-flavor\""));
    assert_eq!(status, Some(1));
    assert!(findings.contains("defualt-flavor does not exist\n  fix: did you mean default-flavor?"), "{findings}");
}
