//! The pieces of SVG that charts and graphs share.

use casewright_files::escape_markup;

/// About the width of a letter in the font of [`document`], as text cannot be measured here.
pub(crate) const LETTER_WIDTH: f64 = 7.0;

pub(crate) fn document(title: &str, width: f64, height: f64, body: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         role=\"img\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n<title>{}</title>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n",
        escape_markup(title)
    )
}

pub(crate) fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\"{attributes}>{}</text>\n", escape_markup(content))
}
