//! The catalog as the Markdown reference in `docs/protocol.md`.

use serde_json::Value;

use crate::catalog::{Catalog, Direction, Method};

impl Catalog {
    pub fn markdown(&self) -> String {
        let mut lines = vec!["## Methods".to_owned()];
        for area in self.methods.chunk_by(|a, b| a.area == b.area) {
            lines.push(format!("\n### {}\n\n| Method | Params | Result | |\n|---|---|---|---|", area[0].area));
            lines.extend(area.iter().map(method_row));
        }
        lines.push("\n## Types".to_owned());
        for (name, schema) in self.definitions() {
            lines.push(format!("\n### {name}"));
            let paragraphs = [description(&schema), members(&schema)];
            lines.extend(paragraphs.iter().filter(|text| !text.is_empty()).map(|text| format!("\n{text}")));
        }
        lines.join("\n") + "\n"
    }
}

fn method_row(method: &Method) -> String {
    let result = match (&method.result, method.direction) {
        (Some(result), Direction::ToServer) => type_name(result.as_value()),
        (Some(result), Direction::ToClient) => format!("{}, from the client", type_name(result.as_value())),
        (None, Direction::ToServer) => "none: a notification to the server".to_owned(),
        (None, Direction::ToClient) => "none: a notification to the client".to_owned(),
    };
    format!("| `{}` | {} | {result} | {} |", method.name, type_name(method.params.as_value()), method.description)
}

/// A table of an object's fields, or of an enumeration's values.
fn members(schema: &Value) -> String {
    if let Some(fields) = schema["properties"].as_object() {
        let rows = fields.iter().map(|(name, field)| {
            let mark = if items(&schema["required"]).iter().any(|required| required == name) { "" } else { "?" };
            format!("\n| `{name}{mark}` | {} | {} |", type_name(field), description(field))
        });
        return format!("| Field | Type | |\n|---|---|---|{}", rows.collect::<String>());
    }
    let rows: String = (items(&schema["oneOf"]).iter().chain([schema]))
        .flat_map(|group| items(&group["enum"]).iter().chain(group.get("const")).map(move |value| (group, value)))
        .map(|(group, value)| {
            let meaning = if group.get("const").is_some() { description(group) } else { String::new() };
            format!("\n| `{value}` | {meaning} |")
        })
        .collect();
    if rows.is_empty() { rows } else { format!("| Value | |\n|---|---|{rows}") }
}

fn type_name(schema: &Value) -> String {
    if let Some(name) = schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    match schema["type"].as_str() {
        Some("array") => format!("list of {}", type_name(&schema["items"])),
        Some("object") => format!("map of {}", type_name(&schema["additionalProperties"])),
        other => other.unwrap_or("any").to_owned(),
    }
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
