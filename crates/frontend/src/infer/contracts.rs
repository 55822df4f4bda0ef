//! Callbacks with a contract, such as an order, that a stub's arbitrary answers would break.
//!
//! A callback's parameters are told by one letter each: `k` for a key (`const void *`), `c` for a
//! context or a block (`void *`), and `n` for an integer.

use super::wanted::Wanted;
use crate::names::Words;
use crate::syntax::{CType, Signature};

const ALLOCATE: &str = "allocate";

/// A small C function that keeps the contract.
pub struct Helper {
    pub name: &'static str,
    /// There may be more names than the callback has parameters.
    pub parameters: &'static [&'static str],
    pub body: &'static str,
}

impl Helper {
    pub fn fitting(wanted: &Wanted, function: CType, signature: &Signature) -> Option<Self> {
        let words = Words::of(&format!("{} {}", wanted.name, wanted.ty.data().spelling.split('(').next()?));
        let result = function.file.ty(signature.result);
        let letters: String =
            signature.parameters.iter().map(|&ty| letter(function.file.ty(ty))).collect::<Option<_>>()?;
        let is_pair = matches!(letters.as_str(), "kk" | "kkc" | "ckk")
            || (words.mentions("cmp compar order equal") && matches!(letters.as_str(), "cc" | "ccc"));
        if is_pair && result.is_integer() {
            Some(comparator(&letters, &words, result))
        } else if result.is_quantity() && words.mentions("hash") {
            hash(&letters)
        } else if result.is_void_pointer() && words.mentions("alloc") {
            allocator(&letters, &words)
        } else if result.is_void() && wanted.beside_allocator && words.mentions("free dealloc release") {
            deallocator(&letters)
        } else {
            None
        }
    }

    pub fn allocates(&self) -> bool {
        self.name == ALLOCATE
    }
}

fn letter(ty: CType) -> Option<char> {
    match ty.pointee() {
        Some(to) if to.is_void() => Some(if to.is_const() { 'k' } else { 'c' }),
        _ => ty.is_integer().then_some('n'),
    }
}

fn comparator(letters: &str, words: &Words, result: CType) -> Helper {
    let parameters =
        if letters == "ckk" { &["context", "left", "right"] } else { &["left", "right", "context"] };
    let (name, body) = if words.has("less lt before") {
        ("first_byte_is_less", "return *(const unsigned char *)left < *(const unsigned char *)right;")
    } else if result.is_bool() || words.mentions("eq same match") {
        ("same_first_byte", "return *(const unsigned char *)left == *(const unsigned char *)right;")
    } else {
        ("compare_first_bytes", "return *(const unsigned char *)left - *(const unsigned char *)right;")
    };
    Helper { name, parameters, body }
}

fn hash(letters: &str) -> Option<Helper> {
    let (parameters, body) = match letters {
        "k" | "c" | "kc" => (&["key", "context"], "return *(const unsigned char *)key;"),
        "kn" => (&["key", "limit"], "return limit ? *(const unsigned char *)key % limit : 0;"),
        _ => return None,
    };
    Some(Helper { name: "hash_first_byte", parameters, body })
}

fn allocator(letters: &str, words: &Words) -> Option<Helper> {
    let (parameters, body): (&[_], _) = match letters {
        "cn" if words.mentions("realloc") => (&["block", "size"], "return realloc(block, size);"),
        "ccn" => (&["context", "block", "size"], "return realloc(block, size);"),
        // One function that also frees.
        "ccnn" => (
            &["context", "block", "previous", "size"],
            "return size ? realloc(block, size) : (free(block), (void *)0);",
        ),
        "n" | "nc" => (&["size", "context"], "return calloc(1, size);"),
        "cn" => (&["context", "size"], "return calloc(1, size);"),
        "nn" | "nnc" => (&["count", "size", "context"], "return calloc(count, size);"),
        "cnn" => (&["context", "count", "size"], "return calloc(count, size);"),
        _ => return None,
    };
    Some(Helper { name: ALLOCATE, parameters, body })
}

fn deallocator(letters: &str) -> Option<Helper> {
    let parameters: &[_] = match letters {
        "c" | "cn" => &["block", "size"],
        "cc" | "ccn" => &["context", "block", "size"],
        _ => return None,
    };
    Some(Helper { name: "deallocate", parameters, body: "free(block);" })
}
