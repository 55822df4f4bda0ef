//! The text on a drawn vertex or edge: `e_Name [guard] / action; REQTAG=a, b weight=0.3`.

use crate::model::Element;
use crate::script::tokens::{Kind, tokens};

#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    /// yEd: the name is one word, so a second word is a mistake.
    OneWord,
    /// Mermaid and DOT: whatever is not a field is the name, and `/` may be part of it.
    FreeText,
}

/// Fills `element` from `label`. Returns the `INIT:` actions, which belong to the model.
pub fn apply(label: &str, names: Names, element: &mut Element) -> Result<Vec<String>, String> {
    let mut set_up = Vec::new();
    // In free text the word may well be a name, or part of one.
    let can_block = names == Names::OneWord
        || label.trim() != "BLOCKED" && label.lines().any(|line| line.trim() == "BLOCKED");
    let mut rest = label.trim_start();
    while !rest.is_empty() {
        rest = if let Some(after) = rest.strip_prefix("/*") {
            after.split_once("*/").ok_or("a comment is not closed by */")?.1
        } else if rest.starts_with("//") {
            rest.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some(after) = keyword(rest, "SHARED") {
            let end = after.find(char::is_whitespace).unwrap_or(after.len());
            element.shared_state = after[..end].into();
            &after[end..]
        } else if let Some(after) = keyword(rest, "INIT") {
            actions(after, &mut set_up)
        } else if let Some(after) = keyword(rest, "REQTAG") {
            requirements(after, &mut element.requirements)
        } else if let Some(after) = blocked(rest).filter(|_| can_block) {
            element.properties.insert("blocked".into(), true.into());
            after
        } else if let Some((field, value, after)) = numeric_field(rest).filter(|_| element.is_edge) {
            match field {
                "weight" => element.weight = value,
                "dependency" => element.dependency = value,
                _ => drop(element.properties.insert(field.into(), value.into())),
            }
            after
        } else if element.is_edge && rest.starts_with('[') {
            guard(rest, element)?
        } else if starts_actions(rest, names) {
            actions(&rest[1..], &mut element.actions)
        } else {
            name_word(rest, names, element)?
        }
        .trim_start();
    }
    Ok(set_up)
}

fn keyword<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    Some(text.strip_prefix(word)?.trim_start().strip_prefix([':', '='])?.trim_start())
}

fn blocked(text: &str) -> Option<&str> {
    text.strip_prefix("BLOCKED").filter(|after| !after.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// `weight=0.3` and its kin. With a `;` or an operator after it, it is an action instead.
fn numeric_field(text: &str) -> Option<(&'static str, f64, &str)> {
    let is_next = |field: &&str| text.get(..field.len()).is_some_and(|word| word.eq_ignore_ascii_case(field));
    let field = ["weight", "dependency", "cost"].into_iter().find(is_next)?;
    let value = text[field.len()..].trim_start().strip_prefix('=')?.trim_start();
    let (digits, after) =
        value.split_at(value.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(value.len()));
    let goes_on = after.trim_start().starts_with([';', ',', '+', '-', '*']);
    Some((field, digits.parse().ok().filter(|_| !goes_on)?, after))
}

fn starts_field(text: &str) -> bool {
    ["SHARED", "INIT", "REQTAG"].iter().any(|word| keyword(text, word).is_some())
        || blocked(text).is_some()
        || numeric_field(text).is_some()
}

/// In free text, `coin / unlock` and `GET /find?q=1` are names, and `coin / paid++` has an action.
fn starts_actions(text: &str, names: Names) -> bool {
    text.strip_prefix('/').is_some_and(|after| {
        let is_address = after.split([' ', '=']).next().is_some_and(|word| word.contains('?'));
        names == Names::OneWord
            || !is_address && ["=", "++", "--", ";"].iter().any(|sign| after.contains(sign))
    })
}

fn guard<'a>(text: &'a str, edge: &mut Element) -> Result<&'a str, String> {
    let close = tokens(text).find(|token| token.text == "]" && token.depth == 0);
    let end = close.ok_or("the guard is not closed by ]")?.start;
    if !edge.guard.is_empty() {
        return Err("it has two guards; join them with &&".into());
    }
    edge.guard = text[1..end].trim().into();
    Ok(&text[end + 1..])
}

fn actions<'a>(text: &'a str, into: &mut Vec<String>) -> &'a str {
    let mut rest = text.trim_start();
    loop {
        let mut end = rest.len();
        let mut stream = tokens(rest).filter(|token| token.depth == 0).peekable();
        while let Some(token) = stream.next() {
            let goes_on = stream.peek().is_some_and(|next| next.text == "else");
            if token.text == ";" && !goes_on {
                end = token.start + 1;
                break;
            }
            let after_space = rest[..token.start].ends_with(char::is_whitespace);
            let after_comma = rest[..token.start].trim_end().ends_with(',');
            if token.kind == Kind::Name && after_space && !after_comma && starts_field(&rest[token.start..]) {
                end = token.start;
                break;
            }
        }
        into.extend(Some(rest[..end].trim().to_owned()).filter(|action| !action.is_empty()));
        rest = rest[end..].trim_start();
        let word = rest.split_whitespace().next().unwrap_or_default();
        let only_a_name = word.chars().all(is_name_character) && !rest.contains([';', '=', '+', '-', '(']);
        if rest.starts_with(['[', '/']) || starts_field(rest) || only_a_name {
            return rest;
        }
    }
}

/// Keys may hold spaces, so the list runs to the end of its line or to the next field.
fn requirements<'a>(text: &'a str, into: &mut Vec<String>) -> &'a str {
    let ends_list = |&(at, c): &(usize, char)| {
        let after_space = text[..at].ends_with(char::is_whitespace);
        (c == '\n' && !text[..at].trim_end().ends_with(','))
            || (after_space && (c == '[' || c == '/' || starts_field(&text[at..])))
    };
    let end = text.char_indices().find(ends_list).map_or(text.len(), |(at, _)| at);
    into.extend(text[..end].split(',').map(str::trim).filter(|key| !key.is_empty()).map(String::from));
    &text[end..]
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "_$.;".contains(c)
}

fn name_word<'a>(text: &'a str, names: Names, element: &mut Element) -> Result<&'a str, String> {
    let ends_word = |&(at, c): &(usize, char)| {
        c.is_whitespace() || (element.is_edge && c == '[') || starts_actions(&text[at..], names)
    };
    let end = text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at);
    let word = &text[..end];
    if !element.name.is_empty() {
        if names == Names::OneWord {
            return Err(format!("{word:?} is not a field, and a name has no spaces"));
        }
        element.name.push(' ');
    }
    element.name.push_str(word);
    Ok(&text[end..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_text_that_only_looks_like_a_field_is_a_name() {
        for label in ["BLOCKED", "user is BLOCKED", "BLOCKED by admin", "GET /search?q=shoes"] {
            let edge = edge(label, Names::FreeText);
            assert_eq!((&*edge.name, edge.is_blocked()), (label, false));
        }
        assert!(edge("log in\nBLOCKED", Names::FreeText).is_blocked());
    }

    fn edge(label: &str, names: Names) -> Element {
        let mut edge = Element { is_edge: true, ..Element::default() };
        apply(label, names, &mut edge).unwrap();
        edge
    }

    #[test]
    fn fields_come_in_any_order() {
        let first = edge("e_Go[a[0]==']']/a++; s=';'; REQTAG=r 1, r2\nweight=0.3 BLOCKED", Names::OneWord);
        assert_eq!((&*first.name, &*first.guard, first.weight), ("e_Go", "a[0]==']'", 0.3));
        assert_eq!(first.actions, ["a++;", "s=';';"]);
        assert_eq!(first.requirements, ["r 1", "r2"]);
        assert!(first.is_blocked());
        let label = "BLOCKED /* why */ Weight = 0.3 REQTAG:r 1,\n r2 [a[0]==']'] / a++; s=';'; e_Go // note";
        assert_eq!(edge(label, Names::OneWord), first);
    }

    #[test]
    fn a_variable_may_be_called_like_a_field() {
        let edge = edge("e / n=1; weight=2; cost = 3; cost=7", Names::OneWord);
        assert_eq!(edge.actions, ["n=1;", "weight=2;", "cost = 3;"]);
        assert_eq!((edge.weight, &edge.properties["cost"]), (0.0, &7.0.into()));
    }

    #[test]
    fn free_text_keeps_its_slashes() {
        assert_eq!(edge("insert coin / unlock", Names::FreeText).name, "insert coin / unlock");
        let scripted = edge("insert coin [n < 3] / n++ cost=2", Names::FreeText);
        assert_eq!((&*scripted.name, &*scripted.actions[0]), ("insert coin", "n++"));
    }
}
