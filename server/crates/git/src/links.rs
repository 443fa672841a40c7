//! Where a symlink in a checkout leads.

use std::path::{Component, Path};

/// Whether the link at `path`, which is relative to a checkout, names a place that a copy of the checkout would not
/// have: by an absolute path, by climbing above the root, or inside `.git`. Links on the way are not followed.
pub fn points_outside(path: &Path, target: &Path) -> bool {
    let mut place = path.parent().unwrap_or(path).to_owned();
    for part in target.components() {
        match part {
            Component::Normal(name) => place.push(name),
            Component::CurDir => {}
            Component::ParentDir if place.pop() => {}
            _ => return true,
        }
    }
    place.starts_with(".git")
}

#[cfg(test)]
mod tests {
    use super::points_outside;

    #[test]
    fn a_link_is_outside_once_it_has_passed_the_root() {
        let outside = ["/etc/hosts", "../../x", "../../shop/x", "b/../../..", "../.git/config"];
        let inside = ["b", "..", "../c/./d", "b/../../x", "../.github"];
        assert_eq!(outside.map(|target| points_outside("a/link".as_ref(), target.as_ref())), [true; 5]);
        assert_eq!(inside.map(|target| points_outside("a/link".as_ref(), target.as_ref())), [false; 5]);
    }
}
