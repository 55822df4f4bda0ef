# make test             builds and runs every suite in this folder
# make test-NAME        just one suite
# make reproduce-ID     builds findings/ID.c with the sanitizers, and runs it
# make clean
#
# CC may be gcc or clang, with coverage or sanitizer flags. Run `make clean` when it changes.

CFLAGS ?= -g
SANITIZE ?= -fsanitize=address,undefined -fno-sanitize-recover=all

# The expected values hold only if the compiler calls what the source calls, and computes as it says.
FAITHFUL = @FAITHFUL@
# The support code is kept out of coverage figures.
COMPILE_SUPPORT = $(filter-out -fprofile-% -fcoverage-% -ftest-coverage --coverage,$(CC) $(CPPFLAGS) $(CFLAGS))
UNITY_FLAGS = '-I$(or $(UNITY_DIR),$(error set UNITY_DIR to the folder of unity.c))' \
	-DsetUp=cw_set_up -DtearDown=cw_tear_down
SUPPORT = Makefile support/casewright.c support/casewright.h support/runtime.h

.PHONY: all test clean
.DELETE_ON_ERROR:
all:
test:
clean:
	rm -rf build

ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
else
-include $(wildcard build/*/*.d)
endif
include $(wildcard suites/*.mk)
