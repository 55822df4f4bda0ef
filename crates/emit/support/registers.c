/* ---- Device registers ----
 *
 * An access to a fixed address faults. The handler maps the page, puts the next scripted value
 * there, and lets that one instruction run; the trap after it takes the page away again. */
#ifdef __x86_64__

struct cw_signal_action {
    void (*handler)(int, void *, void *);
    unsigned long mask[16];
    int flags;
    void (*restorer)(void);
};

int cw_libc_sigaction(int, const struct cw_signal_action *, struct cw_signal_action *) __asm__("__sigaction");
int cw_libc_munmap(void *, cw_size) __asm__("munmap");
void cw_asan_init(void) __asm__("__asan_init") __attribute__((__weak__));

enum { CW_SIGTRAP = 5, CW_SIGSEGV = 11, CW_SA_SIGINFO = 4, CW_TRAP_FLAG = 0x100 };
enum { CW_MAP_PRIVATE = 2, CW_MAP_FIXED_NOREPLACE = 0x100000, CW_ASAN_SHADOW = 0x7fff8000 };
/* Indices of 8-byte words in siginfo_t and ucontext_t. */
enum { CW_FAULT_ADDRESS = 2, CW_INSTRUCTION = 21, CW_FLAGS = 22, CW_ERROR_CODE = 24 };

static struct cw_signal_action cw_usual_fault_action;
static const unsigned *cw_register_value, *cw_last_register_value;
static unsigned long cw_register_address;
static int cw_register_written;

/* Any other instruction that writes, such as `or`, reads first. */
static int cw_only_stores(const unsigned char *code)
{
    while (*code == 0x66 || *code == 0x67 || *code == 0xf2 || *code == 0xf3 || (*code & 0xf0) == 0x40)
        code++;
    return (*code | 1) == 0x89 || (*code | 1) == 0xc7 || (*code | 1) == 0xa3 || *code == 0x0f;
}

static cw_size cw_register_room(void)
{
    cw_size room = CW_PAGE - cw_register_address % CW_PAGE;
    return room < 8 ? room : 8;
}

static void cw_before_access(int signal, void *information, void *context)
{
    unsigned long *machine = context, address = ((unsigned long *)information)[CW_FAULT_ADDRESS];
    void *page = (void *)(address - address % CW_PAGE);
    int flags = CW_MAP_PRIVATE | CW_MAP_ANONYMOUS | CW_MAP_FIXED_NOREPLACE;

    if (cw_asan_init && address >= CW_ASAN_SHADOW && address >> 32 == 0)
        cw_skip("the address sanitizer keeps its own data where the device's registers are");
    if (!page || address >> 32 != 0 || cw_libc_mmap(page, CW_PAGE, CW_READ_WRITE, flags, -1, 0) != page) {
        cw_libc_sigaction(signal, &cw_usual_fault_action, 0); /* A real fault, which now repeats. */
        return;
    }
    cw_register_address = address;
    cw_register_written = (machine[CW_ERROR_CODE] & 2) != 0;
    if (!cw_register_written || !cw_only_stores((const unsigned char *)machine[CW_INSTRUCTION])) {
        unsigned long value = *cw_register_value;
        cw_register_value += cw_register_value < cw_last_register_value;
        cw_copy((void *)address, &value, cw_register_room());
    }
    machine[CW_FLAGS] |= CW_TRAP_FLAG;
}

static void cw_after_access(int signal, void *information, void *context)
{
    (void)signal, (void)information;
    if (cw_register_written) {
        struct cw_value arguments[2] = {cw_integer((long long)cw_register_address), cw_integer(0)};
        cw_copy(&arguments[1].cw_whole, (void *)cw_register_address, cw_register_room());
        cw_called("register_write", arguments, 2);
    }
    cw_libc_munmap((void *)(cw_register_address - cw_register_address % CW_PAGE), CW_PAGE);
    ((unsigned long *)context)[CW_FLAGS] &= ~(unsigned long)CW_TRAP_FLAG;
}

void cw_script_registers(const unsigned *values, cw_size count)
{
    struct cw_signal_action before = {.handler = cw_before_access, .flags = CW_SA_SIGINFO};
    struct cw_signal_action after = {.handler = cw_after_access, .flags = CW_SA_SIGINFO};

    cw_register_value = values;
    cw_last_register_value = values + count - 1;
    cw_libc_sigaction(CW_SIGSEGV, &before, &cw_usual_fault_action);
    cw_libc_sigaction(CW_SIGTRAP, &after, 0);
}

#else

void cw_script_registers(const unsigned *values, cw_size count)
{
    (void)values, (void)count;
    cw_skip("device registers are imitated on x86-64 only");
}

#endif
