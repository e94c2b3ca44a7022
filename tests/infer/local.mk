check_LTLIBRARIES += tests/infer/libcases.la
tests_infer_libcases_la_SOURCES = tests/infer/cases.c tests/infer/cases.h
infer_test_libs = tests/infer/libcases.la libyoke.la $(TEST_LIBS) $(JANSSON_LIBS)

infer_tests = tests/infer/test_bad_input tests/infer/test_command tests/infer/test_forecast \
	tests/infer/test_precision \
	tests/infer/test_runtime
check_PROGRAMS += $(infer_tests)
TESTS += $(infer_tests)
tests_infer_test_bad_input_LDADD = $(infer_test_libs)
tests_infer_test_command_LDADD = $(infer_test_libs)
tests_infer_test_forecast_LDADD = $(infer_test_libs)
tests_infer_test_precision_LDADD = $(infer_test_libs)
tests_infer_test_runtime_LDADD = $(infer_test_libs)

EXTRA_DIST += tests/infer/data tests/infer/make_fixtures.py
