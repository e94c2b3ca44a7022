fault_tests = tests/faults/test_commands tests/faults/test_kernel_cache tests/faults/test_library \
	tests/faults/test_limits tests/faults/test_sanitisers tests/faults/test_signals
check_PROGRAMS += $(fault_tests)
TESTS += $(fault_tests)

tests_faults_test_limits_LDADD = $(TEST_LIBS)
tests_faults_test_signals_LDADD = $(TEST_LIBS) $(JANSSON_LIBS)
tests_faults_test_kernel_cache_SOURCES = tests/faults/test_kernel_cache.c codelets/kernel_cache.c
tests_faults_test_kernel_cache_CFLAGS = $(AM_CFLAGS)
tests_faults_test_kernel_cache_LDADD = $(TEST_LIBS)

tests_faults_test_sanitisers_LDADD = libyoke.la $(TEST_LIBS)

# With tail calls the stand-ins leave no frame, so a sanitiser still sees who allocated.
check_LTLIBRARIES += tests/faults/libinjector.la
tests_faults_libinjector_la_SOURCES = tests/faults/injector.c tests/faults/injector.h
tests_faults_libinjector_la_CFLAGS = $(AM_CFLAGS) -foptimize-sibling-calls

tests_faults_test_library_LDADD = tests/faults/libinjector.la $(RANKS_TEST_LIBS) -lm
tests_faults_test_commands_SOURCES = tests/faults/test_commands.c tests/faults/folder.c tests/faults/folder.h \
	$(apps_yoke_SOURCES)
tests_faults_test_commands_LDADD = tests/faults/libinjector.la $(apps_yoke_LDADD) $(TEST_LIBS)
tests_faults_test_commands_LDFLAGS = -Wl,--wrap=main
