check_PROGRAMS += tests/fortran/test_fortran
TESTS += tests/fortran/test_fortran
tests_fortran_test_fortran_LDADD = tests/install/libinstalled.la libyoke.la $(TEST_LIBS)
EXTRA_DIST += examples/diffusion.f90 examples/solve.f90 tests/fortran/cases.f90 tests/fortran/checks.f90 \
	tests/fortran/compare-types tests/fortran/host.f90
