//! The test frameworks that a suite can report to.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framework {
    /// Needs only a C compiler.
    #[default]
    Plain,
    Unity,
    Cmocka,
    Gtest,
}

impl FromStr for Framework {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "plain" => Ok(Self::Plain),
            "unity" => Ok(Self::Unity),
            "cmocka" => Ok(Self::Cmocka),
            "gtest" | "googletest" => Ok(Self::Gtest),
            _ => Err("the frameworks are plain, unity, cmocka and gtest".into()),
        }
    }
}

impl Framework {
    pub(crate) fn link(self, _build: &str) -> (String, &'static str) {
        (String::new(), "")
    }

    pub(crate) fn runner_rule(self, _build: &str, _machine: &str) -> String {
        String::new()
    }
}
