//! Graphviz DOT, for state models and for Mealy machines.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::MAX_DEPTH;
use super::label::{self, Names};
use crate::error::{Result, refuse};
use crate::model::{Element, Model};

/// The nodes and arrows of a digraph, without the marker that points at the start.
#[derive(Default)]
pub struct Drawing {
    pub nodes: IndexMap<String, Look>,
    pub arrows: Vec<Arrow>,
    /// The arrow from the start marker.
    pub entry: Option<Arrow>,
}

#[derive(Default, Clone)]
pub struct Look {
    pub label: Option<String>,
    id: Option<String>,
    is_dot: bool,
}

pub struct Arrow {
    pub from: String,
    pub to: String,
    pub look: Look,
    pub line: usize,
}

/// What `node [...]` and `edge [...]` have set so far. A subgraph begins with those around it.
#[derive(Default, Clone)]
struct Defaults {
    node: Look,
    edge: Look,
}

struct Token {
    text: String,
    is_word: bool,
    is_quoted: bool,
    line: usize,
}

struct Parser<'a> {
    file: &'a str,
    tokens: Vec<Token>,
    at: usize,
    drawing: Drawing,
}

impl Drawing {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let mut parser = Parser { file, tokens: tokenize(file, text)?, at: 0, drawing: Self::default() };
        parser.eat("strict");
        if !parser.eat("digraph") {
            return parser.expected("`digraph`");
        }
        parser.word();
        parser.block(0, Defaults::default())?;
        let mut drawing = parser.drawing;
        drawing.take_entry();
        Ok(drawing)
    }

    /// The marker is called `__start0` or `Start`, or is drawn as a dot or as nothing.
    fn take_entry(&mut self) {
        let looks_like_marker = |(id, look): &(&String, &Look)| {
            let name = look.label.as_ref().unwrap_or(id);
            id.starts_with("__start") || name.is_empty() || name.eq_ignore_ascii_case("start") || look.is_dot
        };
        // For each node, the one arrow that touches it; `None` if several do, or one leads to it.
        let mut only_exit = FxHashMap::<&str, Option<usize>>::default();
        for (at, arrow) in self.arrows.iter().enumerate() {
            only_exit.entry(&arrow.from).and_modify(|exit| *exit = None).or_insert(Some(at));
            only_exit.insert(&arrow.to, None);
        }
        let entry =
            self.nodes.iter().filter(looks_like_marker).find_map(|(id, _)| *only_exit.get(id.as_str())?);
        self.entry = entry.map(|at| self.arrows.remove(at));
        if let Some(entry) = &self.entry {
            self.nodes.shift_remove(&entry.from);
        }
    }

    pub fn into_model(self, file: &str) -> Result<Model> {
        let start_id = self.nodes.keys().next().cloned().unwrap_or_default();
        let mut model = Model { start_id, ..Model::default() };
        for (id, look) in self.nodes {
            let mut vertex = Element { id, ..Element::default() };
            let text = look.label.unwrap_or_else(|| vertex.id.clone());
            match label::apply(&text, Names::FreeText, &mut vertex) {
                Ok(set_up) => model.actions.extend(set_up),
                Err(cause) => refuse!("{file}: {vertex}: {cause}"),
            }
            model.vertices.push(vertex);
        }
        let entry = self.entry.map(|arrow| Arrow { from: String::new(), ..arrow });
        for (index, arrow) in entry.into_iter().chain(self.arrows).enumerate() {
            let id = arrow.look.id.unwrap_or_else(|| format!("edge-{index}"));
            let text = arrow.look.label.unwrap_or_default();
            if arrow.from.is_empty() && text.trim().is_empty() {
                model.start_id = arrow.to;
                continue;
            }
            if arrow.from.is_empty() {
                model.start_id.clone_from(&id);
            }
            let mut edge = Element {
                is_edge: true,
                id,
                source_id: arrow.from,
                target_id: arrow.to,
                ..Element::default()
            };
            if let Err(cause) = label::apply(&text, Names::FreeText, &mut edge) {
                refuse!("{file}:{}: {edge}: {cause}", arrow.line);
            }
            model.edges.push(edge);
        }
        Ok(model)
    }
}

impl Parser<'_> {
    fn sees(&self, sign: &str) -> bool {
        self.tokens
            .get(self.at)
            .is_some_and(|token| !token.is_quoted && token.text.eq_ignore_ascii_case(sign))
    }

    fn eat(&mut self, sign: &str) -> bool {
        let seen = self.sees(sign);
        self.at += usize::from(seen);
        seen
    }

    fn word(&mut self) -> Option<String> {
        let mut word = self.tokens.get(self.at).filter(|token| token.is_word)?.text.clone();
        self.at += 1;
        while self.eat("+") {
            word += &self.tokens.get(self.at)?.text;
            self.at += 1;
        }
        Some(word)
    }

    fn line(&self) -> usize {
        self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |token| token.line)
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let found =
            self.tokens.get(self.at).map_or("the end of the file".into(), |t| format!("{:?}", t.text));
        refuse!("{}:{}: expected {what}, found {found}", self.file, self.line())
    }

    /// Reads `{ statements }` and returns the nodes named in it.
    fn block(&mut self, depth: usize, mut defaults: Defaults) -> Result<Vec<String>> {
        if depth > MAX_DEPTH {
            refuse!("{}:{}: subgraphs are nested more than {MAX_DEPTH} deep", self.file, self.line());
        }
        if !self.eat("{") {
            return self.expected("`{`");
        }
        let mut named = Vec::new();
        while !self.eat("}") {
            if self.eat("node") {
                self.attributes(&mut defaults.node)?;
            } else if self.eat("edge") {
                self.attributes(&mut defaults.edge)?;
            } else if self.eat("graph") {
                self.attributes(&mut Look::default())?;
            } else if self.tokens.get(self.at + 1).is_some_and(|next| next.text == "=" && !next.is_word) {
                self.at += 3;
            } else if !self.eat(";") {
                named.extend(self.chain(depth, &defaults)?);
            }
        }
        Ok(named)
    }

    /// Reads `a -> b -> { c d } [attributes]`, or a node with its attributes.
    fn chain(&mut self, depth: usize, defaults: &Defaults) -> Result<Vec<String>> {
        let line = self.line();
        let mut groups = vec![self.nodes(depth, defaults)?];
        while self.eat("->") {
            groups.push(self.nodes(depth, defaults)?);
        }
        if let [nodes] = &groups[..] {
            let before = self.at;
            for node in nodes {
                self.at = before;
                let mut look = self.drawing.nodes[node].clone();
                self.attributes(&mut look)?;
                look.label.take_if(|label| label == "\\N");
                self.drawing.nodes[node] = look;
            }
        }
        let mut look = defaults.edge.clone();
        self.attributes(&mut look)?;
        for pair in groups.windows(2) {
            for (from, to) in pair[0].iter().flat_map(|from| pair[1].iter().map(move |to| (from, to))) {
                self.drawing.arrows.push(Arrow {
                    from: from.clone(),
                    to: to.clone(),
                    look: look.clone(),
                    line,
                });
            }
        }
        Ok(groups.concat())
    }

    fn nodes(&mut self, depth: usize, defaults: &Defaults) -> Result<Vec<String>> {
        if self.eat("subgraph") || self.sees("{") {
            self.word();
            return self.block(depth + 1, defaults.clone());
        }
        let (mut nodes, look) = (Vec::new(), &defaults.node);
        while nodes.is_empty() || self.eat(",") {
            let Some(id) = self.word() else { return self.expected("a node") };
            while self.eat(":") {
                self.word();
            }
            let label = look.label.clone().filter(|label| label != "\\N");
            self.drawing.nodes.entry(id.clone()).or_insert_with(|| Look { label, ..look.clone() });
            nodes.push(id);
        }
        Ok(nodes)
    }

    fn attributes(&mut self, look: &mut Look) -> Result<()> {
        while self.eat("[") {
            while !self.eat("]") {
                let Some(name) = self.word() else { return self.expected("an attribute or `]`") };
                let Some(value) = self.eat("=").then(|| self.word()).flatten() else {
                    return self.expected(&format!("a value for {name}"));
                };
                match name.as_str() {
                    "label" => look.label = Some(value),
                    "id" => look.id = Some(value),
                    "shape" => look.is_dot = value == "point",
                    _ => {}
                }
                let _ = self.eat(",") || self.eat(";");
            }
        }
        Ok(())
    }
}

fn tokenize(file: &str, text: &str) -> Result<Vec<Token>> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let (mut tokens, mut rest, mut line) = (Vec::new(), text, 1);
    while let Some(first) = rest.chars().next() {
        let mut push = |text, is_word, is_quoted| tokens.push(Token { text, is_word, is_quoted, line });
        let length = if first.is_whitespace() {
            Some(first.len_utf8())
        } else if first == '#' || rest.starts_with("//") {
            Some(rest.find('\n').unwrap_or(rest.len()))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/").map(|(_, after)| rest.len() - after.len())
        } else if first == '"' || first == '<' {
            (if first == '"' { quoted(rest) } else { html(rest) }).map(|(text, length)| {
                push(text, true, true);
                length
            })
        } else if rest.starts_with("->") || rest.starts_with("--") {
            push(rest[..2].into(), false, false);
            Some(2)
        } else {
            let is_word = in_word(first) || first == '-';
            let word_end = rest.char_indices().skip(1).find(|&(_, c)| !is_word || !in_word(c));
            let length = word_end.map_or(rest.len(), |(at, _)| at);
            push(rest[..length].into(), is_word, false);
            Some(length)
        };
        let Some(length) = length else { refuse!("{file}:{line}: a string or comment is never closed") };
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    Ok(tokens)
}

/// The content of the string that `text` begins with, and its length as written.
fn quoted(text: &str) -> Option<(String, usize)> {
    let (mut content, mut chars) = (String::new(), text.char_indices().skip(1));
    loop {
        match chars.next()? {
            (at, '"') => return Some((content, at + 1)),
            (_, '\\') => match chars.next()?.1 {
                'n' | 'l' | 'r' => content.push('\n'),
                '\n' => {}
                plain @ ('"' | '\\') => content.push(plain),
                other => content.extend(['\\', other]),
            },
            (_, plain) => content.push(plain),
        }
    }
}

/// The text of an HTML label. LearnLib writes `<input<br />output>`, so a break reads as `/`.
fn html(text: &str) -> Option<(String, usize)> {
    let (mut content, mut depth) = (String::new(), 0);
    for (at, c) in text.char_indices() {
        match c {
            '<' if depth == 1 && text.get(at..at + 3).is_some_and(|tag| tag.eq_ignore_ascii_case("<br")) => {
                content.push_str(" / ");
                depth += 1;
            }
            '<' => depth += 1,
            '>' if depth == 1 => {
                let plain = content.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
                return Some((plain, at + 1));
            }
            '>' => depth -= 1,
            _ if depth == 1 => content.push(c),
            _ => {}
        }
    }
    None
}
