command_tests = tests/commands/fuse tests/commands/run tests/commands/trace tests/commands/solve \
	tests/commands/spmv
check_PROGRAMS += $(command_tests) tests/commands/plain_program
TESTS += $(command_tests)
EXTRA_DIST += tests/commands/commands.h

tests_commands_fuse_LDADD = $(TEST_LIBS) $(JANSSON_LIBS)
tests_commands_run_LDADD = $(TEST_LIBS) $(JANSSON_LIBS)
tests_commands_trace_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS)
tests_commands_plain_program_LDADD = $(STARPU_LIBS)

systems_sources = tests/commands/systems.c tests/commands/systems.h
tests_commands_solve_SOURCES = tests/commands/solve.c $(systems_sources)
tests_commands_solve_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS)
tests_commands_spmv_SOURCES = tests/commands/spmv.c $(systems_sources)
tests_commands_spmv_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS)
