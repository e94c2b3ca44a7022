# The libraries hide the readers of state and ONNX files, and the merging of traces, so these are compiled again.
check_LTLIBRARIES += tests/fuzz/libtargets.la
tests_fuzz_libtargets_la_SOURCES = tests/fuzz/inputs.c tests/fuzz/restart.c tests/fuzz/stored.c tests/fuzz/target.c \
	tests/fuzz/target.h tests/fuzz/history.c tests/fuzz/onnx.c \
	apps/heat/model.c apps/shared.c schedulers/settings.c schedulers/state.c src/io/paje.c src/io/paje_merge.c \
	src/io/text.c src/io/input.c src/infer/onnx/file.c
tests_fuzz_libtargets_la_CFLAGS = $(AM_CFLAGS)
tests_fuzz_libtargets_la_LIBADD = apps/flow/libflow.la apps/flow/libcase.la apps/heat/libheat.la libyoke.la \
	libyoke-sched.la $(STARPU_LIBS) $(JANSSON_LIBS) -lm

check_PROGRAMS += tests/fuzz/test_parsers
TESTS += tests/fuzz/test_parsers
tests_fuzz_test_parsers_LDADD = tests/fuzz/libtargets.la $(TEST_LIBS)
EXTRA_DIST += tests/fuzz/seeds

# It needs clang; ./quickstart fuzz builds it.
EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_LDADD = tests/fuzz/libtargets.la
tests_fuzz_fuzzer_LDFLAGS = -no-install -fsanitize=fuzzer

.PHONY: fuzzer
fuzzer: $(BUILT_SOURCES)
	$(MAKE) tests/fuzz/fuzzer
EXTRA_DIST += tests/fuzz/unchecked.txt
