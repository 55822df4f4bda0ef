//! Wording that every command's messages and pages share.

/// The known name that a mistyped one most likely stands for.
pub fn nearest_name<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= 0.4)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// The end of a message about an unknown name: the likely one, if there is one.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest_name(typed, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// Whether `typed` is the name but for letter case and one slip of the fingers.
pub fn is_slip_for(typed: &str, name: &str) -> bool {
    strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()) <= 1
}

/// As in "1 test" and "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text that stays text in HTML, SVG and other XML, inside a quoted attribute too.
pub fn escape_markup(text: &str) -> String {
    let is_forbidden =
        |c: char| c.is_control() && !matches!(c, '\t' | '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_forbidden, " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        assert_eq!(suggestion("queue_psuh", ["queue_pop", "queue_push"]), "; did you mean `queue_push`?");
        assert_eq!(suggestion("zebra", ["queue_pop"]), "");
    }

    #[test]
    fn markup_and_what_xml_forbids_become_text() {
        assert_eq!(escape_markup("<a href=\"&\">\u{b}\u{ffff}\n"), "&lt;a href=&quot;&amp;&quot;&gt;  \n");
    }
}
