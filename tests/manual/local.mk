check_PROGRAMS += tests/manual/test_manual
TESTS += tests/manual/test_manual
tests_manual_test_manual_SOURCES = tests/manual/blocks.c tests/manual/blocks.h tests/manual/test_manual.c
tests_manual_test_manual_LDADD = tests/install/libinstalled.la $(TEST_LIBS)
EXTRA_DIST += tests/manual/context.h tests/manual/stand-ins
