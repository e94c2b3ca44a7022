exchange_tests = tests/exchange/test_sums tests/exchange/test_steps tests/exchange/test_failures \
	tests/exchange/test_jobs
check_PROGRAMS += $(exchange_tests) tests/exchange/leaving_program
TESTS += $(exchange_tests)

check_LTLIBRARIES += tests/exchange/libmodel.la
tests_exchange_libmodel_la_SOURCES = tests/exchange/model.c tests/exchange/model.h
EXCHANGE_TEST_LIBS = tests/exchange/libmodel.la $(RANKS_TEST_LIBS)
tests_exchange_test_sums_LDADD = $(EXCHANGE_TEST_LIBS)
tests_exchange_test_steps_LDADD = $(EXCHANGE_TEST_LIBS)
tests_exchange_test_failures_LDADD = $(EXCHANGE_TEST_LIBS)

tests_exchange_test_jobs_LDADD = $(TEST_LIBS)
tests_exchange_leaving_program_LDADD = libyoke.la libyoke-sched.la
