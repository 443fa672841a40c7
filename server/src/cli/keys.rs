//! Settings by the dotted keys that commands name them with.

use ramet_protocol::Settings;
use serde_json::{Value, json};

use crate::config::Config;

/// Every key with its value. Those that are not set come last, as null.
pub fn all(settings: &Settings) -> Vec<(String, Value)> {
    let (mut all, known) = (dotted("", &json!(settings.values)), dotted("", &json!(Config::default())));
    let unset: Vec<_> = known.into_iter().filter(|(key, _)| all.iter().all(|(set, _)| set != key)).collect();
    all.extend(unset.into_iter().map(|(key, _)| (key, Value::Null)));
    all
}

/// `None` if it is not set.
pub fn value(settings: &Settings, key: &str) -> Option<Value> {
    dotted("", &json!(settings.values)).into_iter().find(|(name, _)| name == key).map(|(_, value)| value)
}

fn dotted(prefix: &str, table: &Value) -> Vec<(String, Value)> {
    let entries = table.as_object().into_iter().flatten().flat_map(|(name, value)| {
        let key = format!("{prefix}{}", toml_edit::Key::new(name));
        if value.is_object() { dotted(&format!("{key}."), value) } else { vec![(key, value.clone())] }
    });
    entries.collect()
}
