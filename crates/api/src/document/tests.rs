use std::fs;

use serde_json::json;

use super::*;

fn read(bytes: impl AsRef<[u8]>) -> Vec<(u64, Value)> {
    parse("f", bytes.as_ref()).unwrap().into_iter().map(|document| (document.origin.line, document.value)).collect()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    parse("f", bytes.as_ref()).unwrap_err().to_string()
}

#[test]
fn skips_empty_documents_and_keeps_lines() {
    let text = "# intro\n---\na: 1\n---\n# nothing\n---\n\nb: 2\n---\n";
    assert_eq!(read(text), [(3, json!({"a": 1})), (8, json!({"b": 2}))]);
    assert_eq!(read(text.replace('\n', "\r\n")), read(text));
    assert_eq!(read(""), []);
}

#[test]
fn flattens_lists() {
    let text = "kind: List\nitems:\n- a: 1\n- {kind: List, items: [{b: 2}]}\n- {kind: List}\n";
    assert_eq!(read(text), [(1, json!({"a": 1})), (1, json!({"b": 2}))]);
    assert_eq!(refusal("kind: List\nitems: 3"), "f:1: the items of a List must be a sequence");
}

#[test]
fn reads_yaml_as_kubectl_does() {
    let text = "base: &base {mode: 0644, flag: yes, text: '0644'}\nmore: {<<: *base, mode: 1}\n8: eight";
    let expected = json!({
        "base": {"mode": 420, "flag": true, "text": "0644"},
        "more": {"mode": 1, "flag": true, "text": "0644"},
        "8": "eight",
    });
    assert_eq!(read(text), [(1, expected)]);
}

#[test]
fn reads_json_and_streams_of_it() {
    let text = "{\n\t\"a\":\"\\ud83d\\ude00\\/\"\n}\n{\"b\":[1.5,null]}{\"c\":1e3}\n";
    assert_eq!(read(text), [(1, json!({"a": "😀/"})), (4, json!({"b": [1.5, null]})), (4, json!({"c": 1e3}))]);
    assert_eq!(read("{a: 1}\n---\n{\"b\": 2}"), [(1, json!({"a": 1})), (3, json!({"b": 2}))]);
}

#[test]
fn decodes_every_encoding() {
    for text in ["a: é😀", "\u{feff}a: é😀"] {
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            assert_eq!(read(bytes), [(1, json!({"a": "é😀"}))]);
        }
    }
    assert_eq!(refusal(b"a: 1\nb: \xe9"), "f:2: the text is not UTF-8 or UTF-16");
    assert_eq!(refusal(b"\xff\xfea\0:"), "f:1: the text is not UTF-8 or UTF-16");
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases = [
        ("a: 1\n---\nb: 1\nb: 2\n", "f:4: ", "duplicate"),
        ("{}\n{\"b\": 1,\n \"b\": 2}", "f:3: ", "duplicate"),
        ("a: 1\nb: *missing\n", "f:2: ", "unknown"),
        ("a: 1\nb: c: d\n", "f:2: ", "not allowed"),
        ("a: 1\n---\njust words\n", "f:3: ", "expected an object"),
    ];
    for (text, origin, cause) in cases {
        let message = refusal(text);
        assert!(message.starts_with(origin) && message.contains(cause), "{message}");
    }
}

#[test]
fn refuses_input_beyond_the_limits() {
    assert_eq!(refusal(vec![b' '; MAX_BYTES + 1]), "f: the file is larger than the limit of 64 MiB");

    let nested = |depth| format!("{}1{}", "{\"a\": ".repeat(depth), "}".repeat(depth));
    assert_eq!(read(nested(MAX_DEPTH)).len(), 1);
    for text in [nested(MAX_DEPTH + 1), nested(100_000), "- ".repeat(100_000)] {
        assert_eq!(refusal(text), "f:1: nesting is deeper than the limit of 64 levels");
    }

    let doubling: String = (0..40).map(|i| format!("k{}: &a{} [*a{i}, *a{i}]\n", i + 1, i + 1)).collect();
    let message = refusal(format!("k0: &a0 x\n{doubling}"));
    assert!(message.ends_with("aliases expand beyond the limit of 250000 values"), "{message}");

    let message = refusal(format!("a: &a {}\nb: [{}]", "x".repeat(1 << 18), "*a,".repeat(10_000)));
    assert!(message.ends_with("aliases expand beyond the limit of 64 MiB"), "{message}");
}

#[test]
fn reads_more_documents_than_the_parser_would_by_default() {
    assert_eq!(read("a: 1\n---\n".repeat(2000)).len(), 2000);
}

#[test]
fn walks_folders_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    for name in ["c.JSON", "a.yaml", "b/x.yml", "notes.txt", ".git/config.yaml"] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), json!({"name": name}).to_string()).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(root, root.join("b/loop")).unwrap();

    let documents = read_paths(&[root.to_owned(), root.join("notes.txt")]).unwrap();
    let names: Vec<_> = documents.iter().map(|document| &document.value["name"]).collect();
    assert_eq!(names, ["a.yaml", "b/x.yml", "c.JSON", "notes.txt"]);
    assert_eq!(documents[0].origin.to_string(), format!("{}:1", root.join("a.yaml").display()));
}

#[test]
fn names_a_path_with_nothing_to_read() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing.yaml");
    assert!(matches!(read_paths(&[folder.path().to_owned()]), Err(Error::EmptyFolder(path)) if path == folder.path()));
    assert!(matches!(read_paths(std::slice::from_ref(&missing)), Err(Error::Io { path, .. }) if path == missing));
}
