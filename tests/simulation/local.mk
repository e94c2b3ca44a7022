SIMULATION_TESTS = tests/simulation/test_inference tests/simulation/test_shared_memory \
	tests/simulation/test_examples tests/simulation/test_exchange tests/simulation/test_workgroups
check_PROGRAMS += $(SIMULATION_TESTS)
TESTS += $(SIMULATION_TESTS)

# These start simulations and are not one, so they must not link StarPU.
SIMULATION_TEST_LIBS = bench/simulate/libstudies.la tests/support/libsupport.la $(CMOCKA_LIBS)
tests_simulation_test_inference_LDADD = $(SIMULATION_TEST_LIBS)
tests_simulation_test_shared_memory_LDADD = $(SIMULATION_TEST_LIBS)
tests_simulation_test_examples_LDADD = $(SIMULATION_TEST_LIBS)
tests_simulation_test_exchange_LDADD = bench/exchange/libcluster.la $(SIMULATION_TEST_LIBS)
tests_simulation_test_workgroups_LDADD = bench/workgroups/libjobs.la $(SIMULATION_TEST_LIBS)

check_DATA = tests/simulation/summing_rank
CLEANFILES += tests/simulation/summing_rank
tests/simulation/summing_rank: tests/simulation/summing_rank.c $(smpi_sources)
	$(AM_V_CCLD)$(smpi_build)
