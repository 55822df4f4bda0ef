//! What a function's comment says about when it may be called.

use std::ops::Range;

use crate::names::among;

/// The comment that touches the declaration: above it or, failing that, below it.
pub fn beside(text: &[u8], declaration: Range<usize>) -> Option<String> {
    let is_blank = |line: &&[u8]| line.trim_ascii().is_empty();
    let lines = |byte: &u8| *byte == b'\n';
    let mut above = text.get(..declaration.start)?.rsplit(lines).skip(1).peekable();
    let mut below = text.get(declaration.end..)?.split(lines).skip(1).peekable();
    let is_line_comment = |line: &&[u8]| line.trim_ascii().starts_with(b"//");
    let holds = |line: &[u8], mark: &[u8; 2]| line.windows(2).any(|pair| pair == mark);
    let mut found: Vec<&[u8]> = Vec::new();
    if above.peek().is_some_and(is_line_comment) {
        found.extend(above.take_while(is_line_comment));
        found.reverse();
    } else if above.peek().is_some_and(|line| line.trim_ascii().ends_with(b"*/")) {
        let first = above.inspect(|line| found.push(line)).find(|line| holds(line, b"/*"))?;
        if !first.trim_ascii().starts_with(b"/*") {
            // It ends the line of another declaration.
            return None;
        }
        found.reverse();
    } else if below.peek().is_some_and(|line| line.trim_ascii().starts_with(b"/*")) {
        below.by_ref().inspect(|line| found.push(line)).find(|line| holds(line, b"*/"))?;
        // Otherwise it heads the next declaration.
        below.next().filter(is_blank)?;
    }
    Some(String::from_utf8_lossy(&found.join(&b' ')).into_owned())
}

/// The functions that a function's calls must come before, and after.
#[derive(Default)]
pub struct Order {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Order {
    /// Adds what a comment says of the function `own`.
    pub fn read(&mut self, comment: &str, own: &str, is_function: impl Fn(&str) -> bool) {
        let others = |part: &[&str]| -> Vec<String> {
            part.iter().filter(|&&word| word != own && is_function(word)).map(|&word| word.into()).collect()
        };
        let says = |part: &[&str], list| part.iter().any(|word| among(word, list));
        for sentence in comment.split(". ").flat_map(|sentence| sentence.split([';', '@'])) {
            let words = sentence.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
            let Some(verb) = words.iter().position(|word| among(word, "call called used invoked")) else {
                continue;
            };
            let (head, tail) = words.split_at(verb);
            let clause = |opens, closes| {
                let rest = tail.iter().skip_while(|word| !among(word, opens));
                others(&rest.take_while(|word| !among(word, closes)).copied().collect::<Vec<_>>())
            };
            let is_imperative = among(tail[0], "call");
            let object =
                tail.iter().take_while(|word| is_imperative && !among(word, "before prior after once"));
            let subjects = others(&head.iter().chain(object).copied().collect::<Vec<_>>());
            // "May be called before" only allows it, unless the sentence names the one time for the call.
            let binds = says(head, "must should shall needs has")
                || says(&words, "only first")
                || is_imperative && head.is_empty();
            let (earlier, later) =
                (clause("after once", "before prior until unless"), clause("before prior", "after once"));
            match (says(head, "not never cannot t"), binds) {
                (true, _) if subjects.is_empty() => {
                    self.before.extend(earlier);
                    self.after.extend(later);
                }
                (false, true) if subjects.is_empty() => {
                    self.before.extend(later);
                    self.after.extend(earlier);
                }
                (false, true) if later.is_empty() && says(tail, "before prior first") => {
                    self.after.extend(subjects)
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_binding_sentence_about_the_function_gives_an_order() {
        let order = |comment| {
            let mut order = Order::default();
            order.read(comment, "tune", |word| among(word, "tune run make stop"));
            format!("{} < {}", order.after.join(" "), order.before.join(" "))
        };
        assert_eq!(order("Sets the gain. Must be called before run() or stop()."), " < run stop");
        assert_eq!(order("tune() may be used after make() and before the first call of run()"), "make < run");
        assert_eq!(order("It should be used prior to #run, after make."), "make < run");
        assert_eq!(order("This cannot be called after run() until stop() returns."), " < run");
        assert_eq!(order("Don't call this before make()."), "make < ");
        assert_eq!(order("make() must be called before this function."), "make < ");
        assert_eq!(order("Call make() first."), "make < ");
        assert_eq!(order("Call this before run()."), " < run");
        assert_eq!(order("May be called before run()."), " < ");
        assert_eq!(order("stop() must be called before make()."), " < ");
    }

    #[test]
    fn a_comment_belongs_to_the_declaration_that_it_touches() {
        let comment = |text: &str| {
            let start = text.find("int f()").unwrap();
            beside(text.as_bytes(), start..start + 7).unwrap_or_default()
        };
        assert_eq!(comment("// a\n// b\nAPI int f();\n/* c */\n\n"), "// a // b");
        assert_eq!(comment("/* a\r\n\r\n b */\r\nint f();"), "/* a\r \r  b */\r");
        assert_eq!(comment("/* a */\n\nint f();\n/* b\nc */\n\nint g();"), "/* b c */");
        assert_eq!(comment("int f();\n/* b */\nint g();"), "");
        assert_eq!(comment("int g(); /* a */\nint f();"), "");
    }
}
