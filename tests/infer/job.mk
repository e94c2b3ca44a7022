check_LTLIBRARIES += tests/infer/libaffine.la
tests_infer_libaffine_la_SOURCES = tests/infer/affine.c tests/infer/affine.h
affine_test_libs = tests/infer/libaffine.la tests/infer/libcases.la libyoke.la $(OPENCL_LIBS) $(JANSSON_LIBS)

job_tests = tests/infer/test_custom tests/infer/test_ranks tests/infer/test_workgroups
check_PROGRAMS += $(job_tests)
TESTS += $(job_tests)
tests_infer_test_custom_LDADD = $(affine_test_libs) $(TEST_LIBS)
tests_infer_test_ranks_LDADD = $(affine_test_libs) $(RANKS_TEST_LIBS)
# libyoke hides these parts, so the test compiles them again.
tests_infer_test_workgroups_SOURCES = tests/infer/test_workgroups.c src/infer/pace.c src/infer/shares.c \
	src/infer/workgroups.c schedulers/cost.c
tests_infer_test_workgroups_CPPFLAGS = $(AM_CPPFLAGS)
tests_infer_test_workgroups_LDADD = $(TEST_LIBS)
