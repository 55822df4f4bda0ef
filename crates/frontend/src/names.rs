//! What programmers' names say about parameters, members and functions.

use casewright_model::Manner;
use heck::ToSnakeCase;

const CAPACITY: &str = "capacity cap max maximum alloc allocated room space";
const SIZE: &str = "len length size sz siz bytes nbytes nbyte cb avail available remaining left";
const COUNT: &str = "n num nb nr number count cnt nmemb nmem nel nelem nelems nitems argc used";
const POSITION: &str =
    "i j k index idx pos position offset off start begin first last from lo hi low high head tail";
const END: &str = "end limit lim stop eof";
/// Words that say nothing of which buffer is meant.
const FILLER: &str = "p ptr pointer next buf buff buffer data of array arr start begin base";
/// Endings that are written without a break, as in `inlen`.
const JOINED_ENDINGS: &[&str] =
    &["length", "len", "size", "count", "cnt", "sz", "end", "init", "free", "open", "close"];
/// Words that only happen to have such an ending.
const WHOLE_WORDS: &str = "append send prepend extend depend backend frontend legend blend friend trend resize \
    account discount deinit uninit reinit reopen enclose disclose newline newlines newest newton";

pub const INITIALISES: &str = "init init2 init3 initialize initialise initialized";
pub const STARTS: &str = "start starts begin open setup create new make construct reset prepare";
pub const CONSTRUCTS: &str = "create new open alloc allocate make construct init initialize initialise";
pub const CONFIGURES: &str =
    "set add push put append insert attach register configure config load write bind enable use";
pub const COPIES: &str = "copy clone dup duplicate";
pub const DESTROYS: &str = "destroy free close end delete del release deinit uninit fini finalize finalise \
    cleanup dispose term terminate teardown shutdown unref destruct done";
/// Unlike `free` or `end`, these are said only of the object itself.
const RETIRES: &str = "destroy deinit uninit fini cleanup dispose teardown destruct";
pub const OUTPUTS: &str = "out output dst dest destination result";

/// A name as lower-case words.
#[derive(Clone, Debug, Default)]
pub struct Words(Vec<String>);

/// Whether the word is in the list, which is separated by spaces.
pub fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

impl Words {
    pub fn of(name: &str) -> Self {
        let mut words = Vec::new();
        for word in name.to_snake_case().split('_').filter(|word| !word.is_empty()) {
            let bare = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
            let ending =
                JOINED_ENDINGS.iter().find(|ending| bare.ends_with(**ending) && !among(bare, WHOLE_WORDS));
            let head = ending.map_or(bare, |ending| &bare[..bare.len() - ending.len()]);
            let is_new = head.len() > 5 && head.starts_with("new") && !among(head, WHOLE_WORDS);
            let (start, head_rest) = head.split_at(if is_new { 3 } else { 0 });
            let parts = [start, head_rest, &bare[head.len()..], &word[bare.len()..]];
            words.extend(parts.into_iter().filter(|part| !part.is_empty()).map(str::to_owned));
        }
        Self(words)
    }

    /// Whether any word is in the list, which is separated by spaces.
    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| among(word, list))
    }

    /// Whether any word has one of these inside it.
    pub fn mentions(&self, list: &str) -> bool {
        self.0.iter().any(|word| list.split(' ').any(|part| word.contains(part)))
    }

    /// The words before the first that is in the list, joined.
    pub fn before(&self, list: &str) -> String {
        self.0.iter().take_while(|word| !among(word, list)).map(String::as_str).collect()
    }

    /// The name without the words that only say "pointer" or "type".
    pub fn plain(&self) -> Vec<&str> {
        self.0
            .iter()
            .map(String::as_str)
            .filter(|word| !among(word, "p pp ptr t s struct const void"))
            .collect()
    }

    pub fn joined(&self) -> String {
        self.0.concat()
    }

    pub fn manner(&self) -> Manner {
        match self.0.last() {
            Some(last) if among(last, RETIRES) => Manner::Retires,
            _ if self.has("reset") => Manner::Resets,
            _ if self.has("set") => Manner::Sets,
            _ => Manner::Unknown,
        }
    }

    pub fn is_capacity(&self) -> bool {
        self.has(CAPACITY)
    }

    pub fn is_size(&self) -> bool {
        self.has(SIZE)
    }

    pub fn is_count(&self) -> bool {
        self.has(COUNT)
    }

    pub fn is_length(&self) -> bool {
        (self.is_capacity() || self.is_size() || self.is_count())
            && !self.has("bits bit min index idx offset pos")
    }

    pub fn is_position(&self) -> bool {
        self.has(POSITION) && !self.is_length()
    }

    pub fn is_end(&self) -> bool {
        self.has(END)
    }

    /// What is left to tell one buffer, or its length, from another.
    fn stem(&self) -> Vec<&str> {
        let telling =
            |word: &&str| ![CAPACITY, SIZE, COUNT, END, FILLER].iter().any(|list| among(word, list));
        let usual = |word| match word {
            "dst" | "destination" => "dest",
            "src" => "source",
            _ => word,
        };
        self.0.iter().map(String::as_str).filter(telling).map(usual).collect()
    }

    pub fn has_stem(&self) -> bool {
        !self.stem().is_empty()
    }

    /// Whether this is the name of a length or an end made from that of a buffer: `src_len`, `nitems`.
    pub fn belongs_to(&self, buffer: &Self) -> bool {
        let (own, other) = (self.stem(), buffer.stem());
        if self.joined().strip_prefix('n').is_some_and(|rest| rest.len() > 2 && rest == buffer.joined()) {
            return true;
        }
        if !self.is_length() && !self.is_end() {
            return false;
        }
        if own.is_empty() {
            return other.is_empty() && self.0.len() > 1 && buffer.0.iter().any(|word| self.0.contains(word));
        }
        let alike = |one: &str, two: &str| {
            one == two || (one.len().min(two.len()) >= 3 && (one.starts_with(two) || two.starts_with(one)))
        };
        let numbered = |word: &str| word.starts_with(|letter: char| letter.is_ascii_digit());
        own.iter().all(|one| other.iter().any(|two| alike(one, two)))
            && other.iter().all(|word| !numbered(word) || own.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_find_their_buffers_by_name() {
        let belongs = |(length, buffer)| Words::of(length).belongs_to(&Words::of(buffer));
        let pairs = [
            ("alen", "a"),
            ("avail_in", "next_in"),
            ("srcSizePtr", "srcBuffer"),
            ("nitems", "items"),
            ("dictLength", "dictionary"),
            ("num_points", "points"),
            ("len2", "s2"),
            ("bufsize", "buf"),
        ];
        for pair in pairs {
            assert!(belongs(pair), "{pair:?}");
        }
        for pair in
            [("alen", "b"), ("avail_in", "next_out"), ("len1", "s2"), ("key_bits", "key"), ("len", "buf")]
        {
            assert!(!belongs(pair), "{pair:?}");
        }
    }

    #[test]
    fn an_ending_inside_an_ordinary_word_is_no_word() {
        assert!(Words::of("inflateEnd").has(DESTROYS) && Words::of("iend").is_end());
        assert!(!Words::of("list_append").has(DESTROYS) && !Words::of("uart_deinit").has(INITIALISES));
    }
}
