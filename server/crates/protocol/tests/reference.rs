//! The protocol's reference page and schema match the wire types. `UPDATE_DOCS=1` rewrites them.

use std::{env, fs, path::Path};

use ramet_protocol::Catalog;

const MARKER: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --workspace --test reference -->\n\n";

fn check(name: &str, expected: impl FnOnce(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs").join(name);
    let present = fs::read_to_string(&path).unwrap();
    let expected = expected(&present);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, expected).unwrap();
    } else {
        assert!(present == expected, "docs/{name} has drifted from the wire types; run again with UPDATE_DOCS=1");
    }
}

#[test]
fn the_schema_matches_the_wire_types() {
    check("protocol.schema.json", |_| format!("{:#}\n", Catalog::of_all_methods().schema()));
}

#[test]
fn the_reference_page_matches_the_wire_types() {
    check("protocol.md", |page| {
        let (introduction, _) = page.split_once(MARKER).unwrap();
        format!("{introduction}{MARKER}{}", Catalog::of_all_methods().markdown())
    });
}
