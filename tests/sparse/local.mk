check_LTLIBRARIES += tests/sparse/libproblems.la
tests_sparse_libproblems_la_SOURCES = tests/sparse/problems.c tests/sparse/problems.h

check_PROGRAMS += tests/sparse/test_examples tests/sparse/test_kernels tests/sparse/test_solvers
TESTS += tests/sparse/test_examples tests/sparse/test_kernels tests/sparse/test_solvers
tests_sparse_test_examples_LDADD = $(TEST_LIBS)
tests_sparse_test_kernels_LDADD = tests/sparse/libproblems.la $(RANKS_TEST_LIBS)
tests_sparse_test_solvers_LDADD = tests/sparse/libproblems.la $(RANKS_TEST_LIBS)

if WITH_CUDA
check_PROGRAMS += tests/sparse/test_cuda_source
TESTS += tests/sparse/test_cuda_source
tests_sparse_test_cuda_source_SOURCES = tests/sparse/test_cuda_source.c codelets/cuda_module.c \
	codelets/kernel_cache.c codelets/sparse/source.c
tests_sparse_test_cuda_source_CFLAGS = $(AM_CFLAGS)
tests_sparse_test_cuda_source_LDADD = $(TEST_LIBS) $(CUDA_LIBS)
endif
