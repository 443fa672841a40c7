//! What a command was given, kept after a refusal so that it can be offered again.

use std::path::PathBuf;

use ramet_protocol::{Error, Refusal, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A command's arguments by name: strings take the names in its table row, and an object gives any other params.
#[derive(Clone)]
pub struct Arguments(pub Map<String, Value>);

#[derive(Clone)]
pub struct Refused {
    pub command: &'static str,
    pub arguments: Arguments,
    pub refusal: Refusal,
    /// The main checkout of the repository that the command was about.
    pub repo: Option<PathBuf>,
}

impl Arguments {
    pub fn new(command: &str, names: &[&str], values: Vec<Value>) -> Result<Self> {
        let too_many =
            || Error::invalid_params(format!("{command} takes [{}] and an object of options", names.join(", ")));
        let (mut fields, mut names) = (Map::new(), names.iter());
        for value in values {
            match value {
                Value::Object(options) => fields.extend(options),
                value => {
                    let name = *names.next().ok_or_else(too_many)?;
                    // No branch name starts with a slash.
                    let is_path = name == "branch" && value.as_str().is_some_and(|text| text.starts_with('/'));
                    fields.insert(if is_path { "path" } else { name }.into(), value);
                }
            }
        }
        fields.retain(|_, value| !value.is_null());
        Ok(Self(fields))
    }

    pub fn parse<P: DeserializeOwned>(&self) -> Result<P> {
        let mut params = self.0.clone();
        // `true` skips the confirmation page. The methods take only a fingerprint.
        params.retain(|name, value| name != "confirmed" || value.is_string());
        serde_path_to_error::deserialize(params)
            .map_err(|error| Error::invalid_params(format!("bad arguments: {error}")))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn repo(&self) -> Option<PathBuf> {
        self.text("repo").map(PathBuf::from)
    }
}
