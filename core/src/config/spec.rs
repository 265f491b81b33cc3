//! What a module says of its tables, from which come the checks of `reins doctor` and the JSON Schema.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::IntoDeserializer;
use serde_json::{Map, Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Table;
use crate::files::Source;
use crate::{Error, Result};

/// One top-level name in `reins.toml`. The doc comments of its type are the user's reference.
#[derive(Clone, Copy)]
pub struct TableSpec {
    pub name: &'static str,
    schema: fn(&mut SchemaGenerator) -> Schema,
    parse: Option<fn(Spanned<DeValue<'_>>) -> Option<toml::de::Error>>,
}

impl TableSpec {
    pub fn of<T: Table + JsonSchema>() -> Self {
        Self { parse: Some(|table| T::deserialize(table.into_deserializer()).err()), ..Self::shaped::<T>(T::NAME) }
    }

    /// For a table that its module reads in its own way, and checks in [`diagnose`](crate::Module::diagnose).
    pub fn shaped<T: JsonSchema>(name: &'static str) -> Self {
        Self { name, schema: SchemaGenerator::subschema_for::<T>, parse: None }
    }

    /// Each key is read by itself, so that one fault does not hide the next.
    pub(super) fn faults(&self, source: &Source) -> Vec<Error> {
        let written = source.document().ok().and_then(|mut document| document.remove(self.name));
        let Some((parse, table)) = self.parse.zip(written) else { return Vec::new() };
        let alone = |(key, value): (&Spanned<_>, &Spanned<_>)| {
            Spanned::new(
                table.span(),
                DeValue::Table(DeTable::from_iter([(Spanned::clone(key), Spanned::clone(value))])),
            )
        };
        let parts = match table.get_ref() {
            DeValue::Table(keys) => keys.iter().map(alone).collect(),
            _ => vec![table.clone()],
        };
        parts.into_iter().filter_map(parse).map(|error| source.toml_fault(&error)).collect()
    }
}

pub(super) fn stray_names(source: &Source, tables: &[TableSpec]) -> Result<Vec<Error>> {
    let known: Vec<_> = tables.iter().map(|table| table.name).collect();
    let fault = |name: &Spanned<Cow<'_, str>>| {
        let fault = source.fault(name.span().start, &format!("`{}` is not a table of reins", name.get_ref()));
        fault.help(format!("it is ignored; the tables are {}", known.join(", ")))
    };
    Ok(source.document()?.keys().filter(|name| !known.contains(&name.get_ref().as_ref())).map(fault).collect())
}

/// The JSON Schema of a `reins.toml` with these tables.
pub fn schema(tables: &[TableSpec]) -> Value {
    let mut generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let properties: Map<_, _> =
        tables.iter().map(|table| (table.name.into(), (table.schema)(&mut generator).to_value())).collect();
    let mut schema = json_schema!({
        "$schema": generator.settings().meta_schema,
        "title": "reins.toml",
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
    });
    schemars::transform::Transform::transform(&mut RecursiveTransform(without_null), &mut schema);
    schema.to_value()
}

/// TOML has no null, and editors know none of Rust's number formats.
fn without_null(schema: &mut Schema) {
    schema.remove("format");
    if schema.get("default") == Some(&Value::Null) {
        schema.remove("default");
    }
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|choice| *choice != null);
        }
    }
    if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema.insert("type".into(), only.clone());
    }
}

/// In a schema, a value that is a number or is typed as text, such as `80000` or `"80k"`.
pub struct Amount;

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number"] })
    }
}
