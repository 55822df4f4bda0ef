//! Models and tours in other forms.

pub mod convert;
mod layout;
pub mod page;
pub mod skeleton;
pub mod template;

/// A string literal of JSON, which Java and Python read too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
