//! What the C library's functions do to their arguments, and which of them may run for real.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub const HIGHEST_ERRNO: i128 = 133;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Computes, and touches nothing but its arguments.
    Pure,
    Maths,
    /// Returns a new block from the allocator.
    Allocates,
    /// Returns an address inside its first argument.
    Searches,
    /// Runs against the executor's own allocator, streams or exits.
    Wrapped,
    ReadsStandardInput,
    /// Reports a failed assertion, and never returns.
    Fails,
    /// Touches the world, and so is stubbed.
    World,
}

#[derive(Clone, Copy, Debug)]
pub struct Known {
    pub class: Class,
    /// A letter for each parameter:
    /// `s` a string that is read, `a` a string that is appended to, `t` text with a limit,
    /// `r` memory that is read, `w` memory that is written, `m` both, `n` the size of those,
    /// `p` an object that is read, `o` one that is written unless null, `f` a block that is freed,
    /// `F` a format for printing, `S` one for scanning, `-` anything else.
    pub parameters: &'static str,
}

const FUNCTIONS: &[(Class, &str)] = &[
    (
        Class::Pure,
        "memcpy:wrn memmove:wrn mempcpy:wrn memccpy:wr-n memset:w-n memcmp:rrn bcmp:rrn bcopy:rwn bzero:wn \
        explicit_bzero:wn strlen:s strnlen:tn strcmp:ss strncmp:ttn strcasecmp:ss strncasecmp:ttn strcoll:ss \
        strverscmp:ss strxfrm:wsn strcpy:ws stpcpy:ws strncpy:wtn stpncpy:wtn strcat:as strncat:at- strspn:ss \
        strcspn:ss strtok:as strtok_r:as- strsep:ps strerror strerror_r:-wn __xpg_strerror_r:-wn \
        atoi:s atol:s atoll:s atof:s strtol:so strtoll:so strtoul:so strtoull:so strtoimax:so strtoumax:so \
        strtof:so strtod:so strtold:so sprintf:wF snprintf:wnF vsprintf:wF vsnprintf:wnF sscanf:sS vsscanf:sS \
        abs labs llabs imaxabs div ldiv lldiv imaxdiv ffs ffsl ffsll qsort:mn qsort_r:mn bsearch:prn \
        isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper \
        isxdigit tolower toupper toascii __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc \
        __ctype_get_mb_cur_max __errno_location localeconv nl_langinfo htonl htons ntohl ntohs \
        inet_pton:-sw inet_ntop:-rwn inet_addr:s inet_aton:so difftime gmtime:p gmtime_r:po timegm:p \
        asctime:p asctime_r:pw strftime:wnsp rand_r:p alloca fnmatch:ss \
        wcslen:s wcsnlen:tn wcscmp:ss wcsncmp:ttn wcscpy:ws wcsncpy:wtn wcscat:as wcschr:s wcsrchr:s wcsstr:ss \
        wmemcpy:wrn wmemmove:wrn wmemset:w-n wmemcmp:rrn wmemchr:r-n mblen:tn mbtowc:otn wctomb:w mbrtowc:otn \
        mbrlen:tn wcrtomb:w mbsinit mbstowcs:wsn wcstombs:wsn btowc wctob wcwidth iswalnum iswalpha iswblank \
        iswcntrl iswdigit iswgraph iswlower iswprint iswpunct iswspace iswupper iswxdigit towlower towupper \
        fegetround fesetround feclearexcept feraiseexcept fetestexcept fegetenv:o fesetenv:p feholdexcept:o \
        feupdateenv:p __fpclassify __fpclassifyf __fpclassifyl __isnan __isnanf __isnanl __isinf __isinff \
        __isinfl __finite __finitef __finitel __signbit __signbitf __signbitl",
    ),
    (
        Class::Searches,
        "strchr:s strrchr:s strchrnul:s index:s rindex:s strstr:ss strcasestr:ss strpbrk:ss memchr:r-n \
        memrchr:r-n rawmemchr:r memmem:rnrn basename:s __xpg_basename:a dirname:a",
    ),
    (
        Class::Allocates,
        "malloc calloc realloc:f reallocarray:f aligned_alloc memalign valloc strdup:s strndup:tn \
        posix_memalign:o asprintf:oF vasprintf:oF",
    ),
    (
        Class::Wrapped,
        "free:f exit _exit _Exit quick_exit setjmp _setjmp sigsetjmp __sigsetjmp longjmp _longjmp siglongjmp \
        printf:F vprintf:F fprintf:pF vfprintf:pF puts:s fputs:sp putchar putc:-p fputc:-p perror:s \
        fwrite:r--p fread:w--p fgets:wnp fgetc:p getc:p ungetc:-p fscanf:pS vfscanf:pS getline:ppp \
        getdelim:pp-p feof:p ferror:p clearerr:p fflush fclose:p fseek:p fseeko:p ftell:p ftello:p rewind:p \
        fgetpos:po fsetpos:pp setvbuf:p setbuf:p fileno:p flockfile:p funlockfile:p getc_unlocked:p \
        putc_unlocked:-p putchar_unlocked",
    ),
    (Class::ReadsStandardInput, "getchar getchar_unlocked scanf:S vscanf:S"),
    (Class::Fails, "abort __assert_fail __assert __assert_perror_fail"),
    (
        Class::World,
        "read:-wn pread:-wn recv:-wn recvfrom:-wn write:-rn pwrite:-rn send:-rn sendto:-rn getrandom:wn \
        getcwd:wn readlink:swn fopen:ss fopen64:ss freopen:ss fdopen:-s popen:ss open:s open64:s creat:s \
        remove:s unlink:s rename:ss mkdir:s rmdir:s access:s stat:so lstat:so fstat:-o \
        fstatat:-so statfs:so fstatfs:-o statvfs:so fstatvfs:-o gettimeofday:o clock_gettime:-o opendir:s getenv:s system:s \
        time:o localtime:p localtime_r:po mktime:p syslog:-F",
    ),
];

/// Each also comes with the suffixes `f` and `l`.
const MATHS: &str = "acos asin atan atan2 cos sin tan sincos:-oo acosh asinh atanh cosh sinh tanh exp exp2 exp10 \
    expm1 frexp:-o ilogb ldexp log log10 log1p log2 logb modf:-o scalb scalbn scalbln cbrt fabs hypot pow sqrt \
    erf erfc lgamma tgamma gamma ceil floor nearbyint rint lrint llrint round lround llround trunc fmod remainder \
    remquo:--o drem copysign nan:s nextafter nexttoward fdim fmax fmin fma finite isnan isinf significand \
    j0 j1 jn y0 y1 yn cabs carg cexp clog cpow csqrt csin ccos ctan conj creal cimag";

/// Maths whose results IEEE 754 fixes to the last bit.
const EXACT_MATHS: &str = "frexp ilogb ldexp logb modf scalb scalbn scalbln fabs sqrt ceil floor nearbyint rint \
    lrint llrint round lround llround trunc fmod remainder remquo drem copysign nan nextafter nexttoward fdim \
    fmax fmin fma finite isnan isinf significand conj creal cimag";

const VARIABLES: &[&str] =
    &["stdin", "stdout", "stderr", "environ", "optarg", "optind", "opterr", "optopt", "signgam", "errno"];

static TABLE: LazyLock<FxHashMap<String, Known>> = LazyLock::new(|| {
    let split = |entry: &'static str| entry.split_once(':').unwrap_or((entry, ""));
    let mut table = FxHashMap::default();
    for &(class, entries) in FUNCTIONS {
        for (name, parameters) in entries.split_whitespace().map(split) {
            table.insert(name.to_owned(), Known { class, parameters });
        }
    }
    for (name, parameters) in MATHS.split_whitespace().map(split) {
        let class = if EXACT_MATHS.split_whitespace().any(|exact| exact == name) {
            Class::Pure
        } else {
            Class::Maths
        };
        table.extend(["", "f", "l"].map(|suffix| (format!("{name}{suffix}"), Known { class, parameters })));
    }
    table
});

/// Whether the compiler itself provides this function.
fn is_builtin(name: &str) -> bool {
    ["__builtin_", "__sync_", "__atomic_", "__c11_atomic_", "_mm_"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

pub fn known(name: &str) -> Option<Known> {
    let entry = TABLE.get(name.strip_prefix("__builtin_").unwrap_or(name)).copied();
    entry.or(is_builtin(name).then_some(Known { class: Class::Pure, parameters: "" }))
}

/// Whether a test could pass this function by pointer.
pub fn may_be_callback(name: &str) -> bool {
    TABLE.get(name).is_some_and(|known| known.class == Class::Pure && known.parameters.contains(['p', 's']))
}

pub fn is_variable(name: &str) -> bool {
    VARIABLES.contains(&name)
}

/// The values that one of the system's functions can return, where the type allows more.
pub fn result_range(name: &str) -> Option<(i128, i128)> {
    const LAST_SECOND_OF_9999: i128 = 253_402_300_799;
    const ONLY_SUCCEED_OR_FAIL: &str = "remove rename unlink mkdir rmdir access stat lstat fstat close chdir chmod \
        fsync ftruncate truncate link symlink pipe bind listen connect setsockopt gettimeofday clock_gettime \
        nanosleep usleep munmap closedir setenv unsetenv kill";
    match name {
        "rand" | "random" | "lrand48" | "getpid" | "getppid" | "clock" => Some((0, i32::MAX.into())),
        "time" | "mktime" => Some((-1, LAST_SECOND_OF_9999)),
        "getpagesize" => Some((4096, 4096)),
        "isatty" => Some((0, 1)),
        _ if name.starts_with("pthread_") && name != "pthread_self" => Some((0, HIGHEST_ERRNO)),
        _ => ONLY_SUCCEED_OR_FAIL.split_whitespace().any(|known| known == name).then_some((-1, 0)),
    }
}
