check_PROGRAMS += tests/schedulers/test_ratio
TESTS += tests/schedulers/test_ratio
# The library hides the fit and the queue, so the test has its own copies, under its own flags' object names.
tests_schedulers_test_ratio_SOURCES = tests/schedulers/test_ratio.c schedulers/cost.c schedulers/queue.c
tests_schedulers_test_ratio_CFLAGS = $(AM_CFLAGS)
tests_schedulers_test_ratio_LDADD = $(TEST_LIBS)

EXTRA_DIST += tests/schedulers/data

check_LTLIBRARIES += tests/schedulers/libfixture.la tests/schedulers/other_starpu.la
tests_schedulers_libfixture_la_SOURCES = tests/schedulers/fixture.c tests/schedulers/fixture.h
tests_schedulers_other_starpu_la_SOURCES = tests/schedulers/other_starpu.c
tests_schedulers_other_starpu_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

SCHEDULER_TESTS = tests/schedulers/test_split tests/schedulers/test_policy tests/schedulers/test_gradients \
	tests/schedulers/test_plugin tests/schedulers/test_starpu_programs
check_PROGRAMS += $(SCHEDULER_TESTS) tests/schedulers/host_program
TESTS += $(SCHEDULER_TESTS)

SCHEDULER_TEST_LIBS = tests/schedulers/libfixture.la $(TEST_LIBS)
tests_schedulers_test_split_LDADD = $(SCHEDULER_TEST_LIBS)
tests_schedulers_test_policy_LDADD = $(SCHEDULER_TEST_LIBS)
tests_schedulers_test_gradients_LDADD = $(SCHEDULER_TEST_LIBS)
tests_schedulers_test_plugin_LDADD = $(TEST_LIBS)
tests_schedulers_test_starpu_programs_LDADD = $(TEST_LIBS)
tests_schedulers_host_program_LDADD = libyoke-sched.la $(STARPU_LIBS)
tests_schedulers_host_program_LDFLAGS = -no-install
