rank_tests = tests/ranks/test_comm tests/ranks/test_launch tests/ranks/test_node tests/ranks/test_runtime
check_PROGRAMS += $(rank_tests)
TESTS += $(rank_tests)

# libyoke hides these parts, so their tests compile them again.
comm_test_sources = src/comm/comm.c
if WITH_MPI
comm_test_sources += src/comm/mpi.c
else
comm_test_sources += src/comm/no_mpi.c
endif
tests_ranks_test_comm_SOURCES = tests/ranks/test_comm.c $(comm_test_sources)
tests_ranks_test_comm_CPPFLAGS = $(AM_CPPFLAGS)
tests_ranks_test_comm_LDADD = $(RANKS_TEST_LIBS)

tests_ranks_test_runtime_LDADD = $(RANKS_TEST_LIBS)
tests_ranks_test_node_SOURCES = tests/ranks/test_node.c src/runtime/allot.c
tests_ranks_test_node_CPPFLAGS = $(AM_CPPFLAGS)
tests_ranks_test_node_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/ranks/joining_program tests/ranks/failing_program
tests_ranks_joining_program_LDADD = libyoke.la libyoke-sched.la $(STARPU_LIBS)
tests_ranks_failing_program_LDADD = $(RANKS_TEST_LIBS)
tests_ranks_test_launch_LDADD = $(TEST_LIBS)
