coupler_tests = tests/coupler/test_coupler tests/coupler/test_example tests/coupler/test_memory
check_PROGRAMS += $(coupler_tests)
TESTS += $(coupler_tests)
EXTRA_DIST += tests/coupler/data

coupler_host = tests/coupler/host.c tests/coupler/host.h
# One program, so that mpirun starts once for each number of ranks.
tests_coupler_test_coupler_SOURCES = tests/coupler/checkpoints.c tests/coupler/cubes.c tests/coupler/failures.c \
	tests/coupler/steps.c tests/coupler/test_coupler.c $(coupler_host)
tests_coupler_test_coupler_LDADD = $(RANKS_TEST_LIBS) -lm
tests_coupler_test_memory_SOURCES = tests/coupler/test_memory.c $(coupler_host)
tests_coupler_test_memory_LDADD = $(RANKS_TEST_LIBS) -lm
tests_coupler_test_example_LDADD = $(TEST_LIBS)
