# Every test is a cmocka program: add it to check_PROGRAMS and TESTS, and link it with $(TEST_LIBS).
check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = tests/support/support.c tests/support/support.h
TEST_LIBS = tests/support/libsupport.la libyoke-sched.la $(STARPU_LIBS) $(CMOCKA_LIBS)

# A test that runs on several ranks (ranks.h) links with $(RANKS_TEST_LIBS) instead.
if WITH_LIBRARY
check_LTLIBRARIES += tests/support/libranks.la
tests_support_libranks_la_SOURCES = tests/support/ranks.c tests/support/ranks.h
RANKS_TEST_LIBS = tests/support/libranks.la libyoke.la $(TEST_LIBS) $(MPI_LIBS)
endif

LOG_COMPILER = $(srcdir)/tests/support/run
AM_TESTS_ENVIRONMENT = export YOKE_SOURCE_DIR='$(abs_srcdir)' YOKE_BUILD_DIR='$(abs_builddir)';
EXTRA_DIST += tests/support/leak_aids.c tests/support/leaks.txt tests/support/run tests/support/summary

clean-local:
	rm -rf tests/pocl-cache
