check_LTLIBRARIES += tests/install/libinstalled.la
tests_install_libinstalled_la_SOURCES = tests/install/installed.c tests/install/installed.h

check_PROGRAMS += tests/install/test_install
TESTS += tests/install/test_install
tests_install_test_install_LDADD = tests/install/libinstalled.la $(TEST_LIBS)
EXTRA_DIST += tests/install/CMakeLists.txt tests/install/policy.c tests/install/solve.cpp examples/slurm.sh
