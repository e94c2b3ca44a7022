flow_tests = tests/flow/test_command tests/flow/test_forecast tests/flow/test_references tests/flow/test_scheme
check_PROGRAMS += $(flow_tests)
TESTS += $(flow_tests)
EXTRA_DIST += tests/flow/data

check_LTLIBRARIES += tests/flow/libcases.la
tests_flow_libcases_la_SOURCES = tests/flow/cases.c tests/flow/cases.h apps/shared.c
tests_flow_libcases_la_CFLAGS = $(AM_CFLAGS)
flow_test_libs = tests/flow/libcases.la apps/flow/libflow.la apps/flow/libcase.la libyoke.la $(TEST_LIBS) \
	$(JANSSON_LIBS) -lm
tests_flow_test_scheme_LDADD = $(flow_test_libs)
tests_flow_test_command_LDADD = $(flow_test_libs)
tests_flow_test_forecast_LDADD = $(flow_test_libs)
tests_flow_test_references_LDADD = $(flow_test_libs)
