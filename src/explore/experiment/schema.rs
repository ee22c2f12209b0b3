//! A JSON Schema of the experiment file, for editors, made from the types that read it.

use super::space::DomainSpec;
use crate::explore::evaluate::{Compiler, EvaluatorSpec};
use crate::hardware::machine::Machine;
use crate::hardware::micro::Chip;
use crate::lang::KernelSpec;
use crate::loops::transform::Step;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

pub fn experiment() -> Value {
    let scalar = json!({ "type": ["number", "string", "boolean", "array"] });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "itercomp experiment",
        "type": "object",
        "required": ["kernel"],
        "additionalProperties": false,
        "properties": {
            "version": { "description": "The version of this format.", "const": super::VERSION },
            "constraints": {
                "description": "Conditions that every point meets, such as \"unroll <= tile\".",
                "type": "array",
                "items": { "type": "string" },
            },
            "objective": { "description": "The column whose least value is best; \"max:COLUMN\" for most.", "type": "string" },
            "per": {
                "description": "The parameters whose every value has a best point of its own. By default, those that change the kernel's input or result.",
                "type": "array",
                "items": { "type": "string" },
            },
            "kernel": with_parameters(of::<KernelSpec>()),
            "space": {
                "description": "Each parameter's values: a list, a range, subsets or orders.",
                "type": "object",
                "additionalProperties": { "anyOf": [scalar, of::<DomainSpec>()] },
            },
            "transform": { "description": "The transformations, applied in order.", "type": "array", "items": step() },
            "machine": with_parameters(machine()),
            "compiler": with_parameters(of::<Compiler>()),
            "environment": {
                "description": "Variables for the programs that build and run a variant.",
                "type": "object",
                "additionalProperties": scalar,
            },
            "evaluator": of::<EvaluatorSpec>(),
        },
    })
}

fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("definitions");
    let mut schema = schema.to_value();
    // Only a type that holds itself, such as a nested list, is left as a reference: anything may stand there.
    each_object(&mut schema, &mut |object| drop(object.remove("$ref")));
    schema
}

fn step() -> Value {
    let when = json!({ "description": "Whether the step applies: not if false or 0, or if it is a condition that does not hold.", "type": ["boolean", "integer", "string"] });
    let mut kinds = of::<Step>()["oneOf"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    kinds.push(json!({
        "description": "The steps of a recipe. Other keys are its arguments.",
        "type": "object",
        "required": ["recipe"],
        "properties": { "recipe": { "description": "A bundled recipe's name, or a path.", "type": "string" } },
    }));
    kinds
        .iter_mut()
        .for_each(|kind| kind["properties"]["when"] = when.clone());
    with_parameters(json!({ "anyOf": kinds }))
}

/// Every key is optional, as it overrides the base's, and `false` removes a part.
fn machine() -> Value {
    let mut schema = of::<Machine>();
    for (key, value) in of::<Chip>()["properties"].as_object().into_iter().flatten() {
        if schema["properties"].get(key).is_none() {
            schema["properties"][key] = value.clone();
        }
    }
    each_object(&mut schema, &mut |object| {
        object.remove("required");
        if let Some(Value::Array(types)) = object.get_mut("type") {
            types
                .iter_mut()
                .filter(|name| **name == "null")
                .for_each(|name| *name = "boolean".into());
        }
    });
    schema["properties"]["base"] =
        json!({ "description": "A bundled machine's name, or a path.", "type": "string" });
    schema
}

/// Lets a `"$parameter"` stand for any value.
fn with_parameters(mut schema: Value) -> Value {
    let widen = |value: &mut Value| {
        let description = value.get("description").cloned();
        *value = json!({ "anyOf": [value.take(), { "type": "string", "pattern": "\\$" }] });
        description
            .into_iter()
            .for_each(|description| value["description"] = description);
    };
    each_object(&mut schema, &mut |object| {
        object
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(|keys| keys.values_mut())
            .for_each(widen);
        object.get_mut("items").into_iter().for_each(widen);
        object
            .get_mut("additionalProperties")
            .filter(|values| values.is_object())
            .into_iter()
            .for_each(widen);
    });
    schema
}

/// Visits inner objects before outer ones.
fn each_object(value: &mut Value, visit: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_object(item, visit)),
        Value::Object(object) => {
            object
                .values_mut()
                .for_each(|inner| each_object(inner, visit));
            visit(object);
        }
        _ => {}
    }
}
