//! The values of an input, and their text.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    /// Wide enough for both `i64` and `u64`.
    Int(i128),
    Float(f64),
    Text(String),
    List(Vec<Value>),
}

/// One value for each parameter of the domain.
pub type Input = Vec<Value>;

impl Value {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(int) => Some(*int as f64),
            Self::Float(float) => Some(*float),
            Self::Text(text) => text.parse().ok().filter(|float: &f64| float.is_finite()),
            Self::Bool(_) | Self::List(_) => None,
        }
    }

    pub fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Bool(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
            Self::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(*int).as_bytes()),
            Self::Float(float) => out.extend_from_slice(zmij::Buffer::new().format_finite(*float).as_bytes()),
            Self::Text(text) => serde_json::to_writer(out, text).expect("memory takes any text"),
            Self::List(items) => {
                out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    out.extend_from_slice(if index > 0 { b"," } else { b"" });
                    item.write_json(out);
                }
                out.push(b']');
            }
        }
    }

    pub fn json(&self) -> String {
        let mut out = Vec::new();
        self.write_json(&mut out);
        String::from_utf8(out).expect("JSON is UTF-8")
    }
}

/// Text as it is, and anything else as JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            _ => f.write_str(&self.json()),
        }
    }
}

/// Stands for an input in sets and maps; 128 bits do not collide by chance.
pub fn fingerprint(input: &[Value]) -> u128 {
    let mut text = Vec::with_capacity(128);
    for value in input {
        value.write_json(&mut text);
        text.push(b',');
    }
    xxhash_rust::xxh3::xxh3_128(&text)
}
