check_LTLIBRARIES += tests/train/libcases.la
tests_train_libcases_la_SOURCES = tests/train/cases.c tests/train/cases.h
train_test_libs = tests/train/libcases.la libyoke.la $(TEST_LIBS)

train_tests = tests/train/test_devices tests/train/test_network tests/train/test_ranks \
	tests/train/test_ranks_with_devices tests/train/test_schedule
check_PROGRAMS += $(train_tests)
TESTS += $(train_tests)
tests_train_test_devices_LDADD = $(train_test_libs)
tests_train_test_network_LDADD = $(train_test_libs)
tests_train_test_ranks_LDADD = tests/train/libcases.la $(RANKS_TEST_LIBS)
tests_train_test_ranks_with_devices_LDADD = tests/train/libcases.la $(RANKS_TEST_LIBS)

# libyoke hides the contest, so its test compiles it again.
tests_train_test_schedule_SOURCES = tests/train/test_schedule.c src/train/contest.c
tests_train_test_schedule_CPPFLAGS = $(AM_CPPFLAGS)
tests_train_test_schedule_LDADD = $(train_test_libs)

EXTRA_DIST += tests/train/data tests/train/make_fixtures.py
