//! Breaking a long statement into lines.

const WIDTH: usize = 100;
const STEP: usize = 4;

/// The offsets of the spaces where a line may break, each with its depth in brackets.
fn breaks(text: &str) -> Vec<(usize, usize)> {
    let bytes = text.as_bytes();
    let (mut found, mut depth, mut quote, mut escaped) = (Vec::new(), 0usize, None, false);
    for (at, &byte) in bytes.iter().enumerate() {
        match (quote, byte) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), b'\\') => escaped = true,
            (Some(open), _) => quote = (open != byte).then_some(open),
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'/') if bytes.get(at + 1) == Some(&b'*') => break,
            (None, b'(' | b'{') => depth += 1,
            (None, b')' | b'}') => depth = depth.saturating_sub(1),
            (None, b' ') if at > 0 && (bytes[at - 1] == b',' || bytes.get(at + 1) == Some(&b'"')) => {
                found.push((at, depth));
            }
            _ => {}
        }
    }
    found
}

fn split_at(text: &str, offsets: impl Iterator<Item = usize>) -> Vec<&str> {
    let mut start = 0;
    offsets.chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// Fills lines with pieces; those after the first are indented by `hanging`.
fn fill(pieces: &[&str], indent: usize, hanging: usize, lines: &mut Vec<String>) {
    let mut line = format!("{:indent$}{}", "", pieces[0]);
    for piece in &pieces[1..] {
        if line.len() + 1 + piece.len() > WIDTH {
            lines.push(std::mem::replace(&mut line, format!("{:hanging$}{piece}", "")));
        } else {
            line.extend([" ", piece]);
        }
    }
    lines.push(line);
}

/// The text before, inside and after the braces that end an initialiser.
fn around_braces(text: &str) -> Option<(&str, &str, &str)> {
    let close = text.trim_end_matches([';', ',', ')']).strip_suffix('}')?.len();
    let open = text.find('{').filter(|&open| !text[..open].contains(['"', '\'']))?;
    let inside = &text[open + 1..close];
    // In `f({1}, {2})` the first and last braces are no pair.
    let paired = breaks(&text[open..=close]).iter().all(|&(_, depth)| depth > 0);
    paired.then_some((&text[..=open], inside, &text[close..]))
}

/// Appends the statement to `lines`, indented and no wider than a page where that can be done.
pub fn wrap(text: &str, indent: usize, lines: &mut Vec<String>) {
    if indent + text.len() <= WIDTH {
        lines.push(format!("{:1$}{text}", "", if text.is_empty() { 0 } else { indent }));
    } else if let Some((before, inside, after)) = around_braces(text) {
        lines.push(format!("{:indent$}{before}", ""));
        let inside = format!("{inside},");
        let commas =
            breaks(&inside).into_iter().filter(|&(at, depth)| depth == 0 && inside[..at].ends_with(','));
        let items = split_at(&inside, commas.map(|(at, _)| at));
        if items.iter().any(|item| item.starts_with(['.', '{', '"']) || item.contains('{')) {
            items.iter().for_each(|item| wrap(item, indent + STEP, lines));
        } else {
            fill(&items, indent + STEP, indent + STEP, lines);
        }
        lines.push(format!("{:indent$}{after}", ""));
    } else {
        fill(&split_at(text, breaks(text).into_iter().map(|(at, _)| at)), indent, indent + 2 * STEP, lines);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_initialiser_has_a_member_on_each_line_and_strings_stay_whole() {
        let long = "x, ".repeat(20);
        let mut lines = Vec::new();
        wrap(&format!("struct s v = {{.a = \"{long}\", .b = {{1, 2}}, .c = \"{long}}}\"}};"), 0, &mut lines);
        let expected =
            format!("struct s v = {{\n    .a = \"{long}\",\n    .b = {{1, 2}},\n    .c = \"{long}}}\",\n}};");
        assert_eq!(lines.join("\n"), expected);
    }
}
