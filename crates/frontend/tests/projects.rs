//! Flags, compilation databases and hints.

mod common;

use anyhow::Result;
use casewright_frontend::{
    Analysis, Hints, Library, Options, Symbols, compile_commands, describe, parse, source_file,
};
use common::{Project, assert_compiles, thunk_errors};

fn kept(project: &Project, flags: &str) -> String {
    let flags: Vec<String> = flags.split(' ').map(str::to_owned).collect();
    let file = source_file("a.c".as_ref(), &flags, &project.path("")).unwrap();
    file.flags.join(" ").replace(project.path("").to_str().unwrap(), "./")
}

#[test]
fn only_flags_that_change_meaning_are_kept() {
    let project = Project::with(&[("inc/config.h", ""), ("more.rsp", "-DTEXT=\"a b\"\r\n-I inc\r\n")]);
    assert_eq!(
        kept(
            &project,
            "-O2 -Wall -fconserve-stack -o a.o -MF a.d -D X=1 -std=c99 -fwrapv -c a.c @more.rsp -include inc/config.h -include string.h"
        ),
        "-DX=1 -std=c99 -fwrapv -DTEXT=a b -I./inc -include./inc/config.h -includestring.h"
    );
}

#[test]
fn a_response_file_that_includes_itself_is_refused() {
    let project = Project::with(&[("loop.rsp", "@loop.rsp")]);
    let error = source_file("a.c".as_ref(), &["@loop.rsp".into()], &project.path("")).unwrap_err();
    assert!(error.to_string().contains("loop.rsp: response files include each other more than 8 deep"));
}

#[test]
fn a_cross_build_keeps_its_char_and_enums_and_gets_a_note() {
    let database = r#"[
        {"directory": "build", "file": "../a.c", "command": "ccache arm-none-eabi-gcc -mthumb --specs=nano.specs -c ../a.c"},
        {"directory": "build", "file": "../a.c", "arguments": ["cc", "-DSECOND", "../a.c"]},
        {"directory": "build", "file": "start.S", "arguments": ["cc", "start.S"]}]"#;
    let source = "enum mode { OFF, ON };\n_Static_assert(sizeof(enum mode) == 1 && (char)-1 > 0, \"\");\nvoid f(void) {}";
    let project =
        Project::with(&[("compile_commands.json", database), ("a.c", source), ("build/start.S", "")]);
    let files = compile_commands(&project.path("")).unwrap();
    assert_eq!(files.iter().map(|file| &file.path).collect::<Vec<_>>(), [&project.path("a.c")]);
    let analysis = casewright_frontend::analyse(&[&parse(&files[0]).unwrap()], &Options::default()).unwrap();
    assert!(analysis.unit.has_other_widths);
    assert!(analysis.unit.notes[0].starts_with("the build is for arm, but the results are the host's"));
    assert_compiles(&analysis);
}

#[test]
fn a_broken_database_is_reported_with_its_line() {
    let project = Project::with(&[("compile_commands.json", "[\n{\"file\": 3}]")]);
    assert!(
        compile_commands(&project.path("")).unwrap_err().to_string().contains("compile_commands.json:2: ")
    );
}

#[test]
fn a_file_needs_what_defines_its_names_and_makes_its_handles() {
    let header = "struct box; struct box *box_new(void); void box_free(struct box *); int helper(void); extern int scale;";
    let sources = [
        "int box_weight(struct box *box) { return helper(); }",
        "int main(void) { return 0; } int helper(void) { return 0; }",
        "int helper(void) { return scale; }",
        "int scale = 2;",
        "struct box *box_new(void) { return 0; }",
        "void box_free(struct box *box) {}",
        "int unrelated(void) { return 1; }",
    ];
    let read = |source: &&str| {
        let project = Project::with(&[("a.c", &format!("{header}\n{source}"))]);
        parse(&source_file("a.c".as_ref(), &[], &project.path("")).unwrap()).unwrap()
    };
    let files: Vec<_> = sources.iter().map(read).collect();
    let symbols: Vec<_> = files.iter().map(Symbols::of).collect();
    let all: Vec<_> = symbols.iter().map(|symbols| (std::path::Path::new(""), symbols)).collect();
    assert_eq!(Library::new(all).needed_by(0), [2, 3, 4, 5]);
}

const HINTED: &str = "
    struct image { unsigned char *pixels; int rows, columns; };
    static int is_awake;
    void wake(void) { is_awake = 1; }
    void debug_dump(void) {}
    int corner(const struct image *image) { return image->pixels[image->rows * image->columns - 1]; }
    int scale(const int *values, int wanted, float gain, int *out) { return values[0] * gain + wanted + !out; }";

fn hinted(hints: &str) -> Result<Analysis> {
    let project = Project::with(&[("a.c", HINTED), ("casewright.toml", hints)]);
    let hints = Hints::read(&project.path("casewright.toml"))?;
    hints.check_names(&[&Symbols::of(&parse(&source_file("a.c".as_ref(), &[], &project.path(""))?)?)])?;
    let mut analysis = project.analyse(&["a.c"], &Options { hints, ..Options::default() })?;
    // The file goes with its folder, so the thunk takes its text.
    analysis.thunk =
        analysis.thunk.replace(&format!("#include \"{}\"", project.path("a.c").display()), HINTED);
    Ok(analysis)
}

#[test]
fn hints_overrule_the_inference() {
    let hints = "\u{feff}skip = ['debug_*']\r\nsetup = ['wake']\r\n
        [function.scale]
        range = { values = [-5, 5], gain = [0.5, 2], wanted = [1, 8] }
        length.values = 'wanted'
        null.out = false
        requires = ['values[0] < wanted']
        [struct.image]
        length.pixels = 'rows * columns'";
    let analysis = hinted(hints).unwrap();
    assert_eq!(
        describe(&analysis.unit),
        "wake() prepares\n\
         corner(image: &{pixels: &unsigned char[rows*columns], rows: int 0.., columns: int 0..}) after [wake]\n\
         scale(values: &int -5..5[wanted], wanted: int 1..8, gain: float 0.5..2, out: &int) after [wake]\n\
         skipped debug_dump: the hints say to skip it\n"
    );
    assert!(analysis.thunk.contains("if (!(values[0] < wanted)) casewright_precondition_failed();"));
    assert_compiles(&analysis);
}

#[test]
fn mistakes_in_hints_are_reported_with_their_line() {
    let mistakes = [
        ("\nskipp = []", ":2: `skipp` is not a key here; did you mean `skip`?"),
        ("[function.scale]\nlenght.values = 3", ":2: `lenght` is not a key here; did you mean `length`?"),
        ("[function.scale]\nrange.gian = [0, 1]", ":2: `scale` has no `gian`; did you mean `gain`?"),
        (
            "[function.scale]\nrange.gain = [2, 1]",
            ":2: the range of `gain` is empty; write [lowest, highest]",
        ),
        ("[function.scale]\nlength.values = 'gain'", ":2: `gain` of `scale` is not an integer"),
        ("[struct.image]\nnull.rows = true", ":2: `rows` of `struct image` is not a pointer"),
        ("\n[function.scael]", ":2: there is no function `scael`; did you mean `scale`?"),
        ("\n\nskip = [", "casewright.toml:3: "),
    ];
    for (hints, message) in mistakes {
        let error = hinted(hints).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
    let errors = thunk_errors(&hinted("[function.scale]\nrequires = ['gian > 0']").unwrap());
    assert!(
        errors.contains("casewright.toml:2:") && errors.contains("undeclared identifier 'gian'"),
        "{errors}"
    );
}
