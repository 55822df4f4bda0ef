//! The wrappers of the C library: they answer as the real one does, and check their ranges.

use casewright_model::FaultKind::*;
use casewright_model::{Ending, Runner, Value};

use crate::bench::{bytes, check, int};

#[test]
fn wrapped_functions_give_the_standard_answers() {
    let code = r#"
        #define SAME(a, b) assert(strcmp(a, b) == 0)
        static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
        static jmp_buf landing;
        static void fall(int depth) { char pad[40]; pad[depth] = 1; if (depth == 0) longjmp(landing, 7); fall(depth - pad[depth]); }
        int strings(void) {
            char a[400], *rest, *end; const char *text = "key=value;next";
            SAME(strcat(strcpy(a, "ab"), "cd"), "abcd"); SAME(strncat(a, "efgh", 2), "abcdef");
            assert(strncpy(a, "x", 4) == a && a[3] == 0 && a[4] == 'e' && stpcpy(a, "xyz") == a + 3);
            assert(strchr(text, '=') == text + 3 && !strchr(text, '!') && strchr(text, 0) == text + 14);
            assert(strrchr(text, 'e') == text + 11 && memchr(text, ';', 14) == text + 9 && !memchr(text, ';', 9));
            assert(strspn(text, "eky") == 3 && strcspn(text, ";") == 9 && strpbrk(text, "lu") == text + 6);
            assert(strstr(text, "value") == text + 4 && !strstr(text, "nexts") && strstr(text, "") == text);
            assert(strcmp("a", "b") < 0 && strcmp("ab", "a") > 0 && !strncmp("abc", "abd", 2) && memcmp("\xff", "a", 1) > 0);
            memset(a, 'q', 399); a[399] = 0; assert(strlen(a) == 399 && strcmp(a, a + 1) > 0 && !strncmp(a, a + 1, 398) && !strchr(a, 'r'));
            strcpy(a, " one, two"); SAME(strtok(a, " ,"), "one"); SAME(strtok(0, " ,"), "two"); assert(!strtok(0, " ,"));
            rest = strcpy(a, "a::b"); SAME(strsep(&rest, ":"), "a"); SAME(strsep(&rest, ":"), ""); SAME(strsep(&rest, ":"), "b"); assert(!rest);
            assert(strtol(" -12x", &end, 10) == -12 && *end == 'x' && atof("2.5") == 2.5 && atoi("7") == 7);
            assert(isdigit('4') && toupper('a') == 'A' && strlen(strerror(9999)) > 0);
            return 1;
        }
        int formats(void) {
            char a[400], word[8]; int n; double d;
            assert(sprintf(a, "%d %s %.1f %c %ld %d %d %Lg %s", 1, "two", 3.0, '4', 5L, 6, 7, 8.0L, "nine") == 24);
            SAME(a, "1 two 3.0 4 5 6 7 8 nine");
            assert(snprintf(a, 4, "%*d", 300, 1) == 300 && strlen(a) == 3 && sprintf(a, "%300d", 1) == 300 && a[299] == '1');
            assert(sscanf("12 abc 0.5", "%d %7[a-c] %lf", &n, word, &d) == 3 && n == 12 && d == 0.5); SAME(word, "abc");
            return 1;
        }
        int sorting(void) {
            int v[] = {5, 3, 9, 1, 7, 3, 8};
            qsort(v, 7, sizeof *v, order);
            assert(!memcmp(v, (int[]){1, 3, 3, 5, 7, 8, 9}, sizeof v));
            return 1;
        }
        int jumping(void) {
            int code = setjmp(landing);
            if (code == 0) fall(20);
            return code == 7 && strings();
        }
    "#;
    check(code, |bench| {
        for name in ["strings", "formats", "sorting", "jumping"] {
            assert_eq!(bench.result(name, &[]), 1, "{name}");
        }
    });
}

#[test]
fn wrapped_functions_check_their_ranges() {
    let cases = [
        ("strcpy(small, big)", OutOfBoundsWrite),
        ("strcat(strcpy(small, \"ab\"), \"cd\")", OutOfBoundsWrite),
        ("strncpy(small, \"\", 5)", OutOfBoundsWrite),
        ("memset(small, 0, (size_t)-1)", OutOfBoundsWrite),
        ("memcpy(big, small, 5)", OutOfBoundsRead),
        ("memcpy(big + 1, big, 5)", BadArgument),
        ("strlen(small)", OutOfBoundsRead),
        ("strchr(small, 'x')", OutOfBoundsRead),
        ("strcmp(small, \"12345\")", OutOfBoundsRead),
        ("atoi(small)", OutOfBoundsRead),
        ("sprintf(small, \"%d\", 1234)", OutOfBoundsWrite),
        ("printf(\"%d %s\", 1, small)", OutOfBoundsRead),
        ("sscanf(big, \"%s\", small)", OutOfBoundsWrite),
        ("fwrite(small, 1, 5, stdout)", OutOfBoundsRead),
        ("strlen(none)", NullDereference),
    ];
    let function = |(index, (call, _)): (usize, &(&str, _))| {
        format!(
            "long f{index}(void) {{ char small[4] = \"1234\", big[] = \"abcdefgh\", *none = 0; return (long){call}; }}\n"
        )
    };
    check(&cases.iter().enumerate().map(function).collect::<String>(), |bench| {
        for (index, (call, kind)) in cases.into_iter().enumerate() {
            bench.expect_fault(&format!("f{index}"), &[], kind, call);
        }
    });
}

#[test]
fn streams_are_read_written_and_can_fail() {
    let code = r#"
        int lines(FILE *in) { char line[4]; int n = 0; while (fgets(line, sizeof line, in)) n++; return ferror(in) ? -n : n; }
        int longest(FILE *in) { char *line = 0; size_t room = 0; long most = 0, n;
            while ((n = getline(&line, &room, in)) > 0) if (n > most) most = n;
            free(line); return most; }
        int size(FILE *in) { char all[64]; fseek(in, 0, SEEK_END); long n = ftell(in); rewind(in); return n * 100 + fread(all, 2, 32, in); }
        int report(FILE *out, int n) { return fprintf(out, "n=%d", n); }
        int closed(FILE *in) { fclose(in);
            return fgetc(in); }
    "#;
    check(code, |bench| {
        let stream = |fails, content: &str| Value::Choice(fails, Box::new(bytes(content)));
        assert_eq!(bench.result("lines", &[stream(0, "a\nlonger\nb")]), 5);
        assert_eq!(bench.result("lines", &[stream(1, "a\nb\n")]), -2);
        assert_eq!(bench.result("longest", &[stream(0, &format!("a\n{}\nb", "x".repeat(300)))]), 301);
        assert_eq!(bench.result("size", &[stream(0, "seven b")]), 703);
        assert_eq!(
            bench.checks(&bench.test("report", &[stream(0, ""), int(4)])),
            ["result == 3", "$0 == \"n=4\""]
        );
        assert_eq!(bench.result("report", &[stream(1, ""), int(4)]), -1);
        bench.expect_fault("closed", &[], UseAfterFree, "fgetc");
        // A loop that is still reading its stream is long, and not endless.
        bench.machine.set_fuel(1000);
        assert!(matches!(
            bench.run("lines", &[stream(0, &"\n".repeat(5000))]),
            Ending::OutOfFuel { scripted: true, .. }
        ));
    });
}
