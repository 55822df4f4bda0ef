//! `gw source`: a template filled in once for each name.

pub fn fill<'a>(template: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let (header, rest) = take_section(template, "HEADER");
    let (footer, body) = take_section(&rest, "FOOTER");
    let bodies = names.into_iter().map(|name| body.replace("{LABEL}", name));
    std::iter::once(header).chain(bodies).chain([footer]).collect()
}

/// The content of `NAME<{{…}}>NAME`, and the text around it.
fn take_section(text: &str, name: &str) -> (String, String) {
    let section = text.split_once(&format!("{name}<{{{{")).and_then(|(before, rest)| {
        let (content, after) = rest.split_once(&format!("}}}}>{name}"))?;
        Some((content.to_owned(), [before, after].concat()))
    });
    section.unwrap_or_else(|| (String::new(), text.to_owned()))
}
