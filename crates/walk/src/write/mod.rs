//! Models and tours in other forms.

pub mod convert;
mod layout;
pub mod page;
pub mod skeleton;
pub mod template;

/// Text for XML or HTML, in content or in a quoted attribute.
fn escape_markup(text: &str) -> String {
    let printable = text.replace(|c: char| c.is_control() && !c.is_whitespace(), " ");
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A string literal of JSON, which Java and Python read too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
