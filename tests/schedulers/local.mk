if !WITH_SIMGRID
check_LTLIBRARIES += tests/schedulers/libfixture.la
tests_schedulers_libfixture_la_SOURCES = tests/schedulers/fixture.c tests/schedulers/fixture.h
SCHEDULER_TEST_LIBS = tests/schedulers/libfixture.la $(TEST_LIBS)

check_PROGRAMS += tests/schedulers/test_split
TESTS += tests/schedulers/test_split
tests_schedulers_test_split_LDADD = $(SCHEDULER_TEST_LIBS)
endif
