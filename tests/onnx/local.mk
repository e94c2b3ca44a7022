check_LTLIBRARIES += tests/onnx/libcases.la
tests_onnx_libcases_la_SOURCES = tests/onnx/cases.c tests/onnx/cases.h
onnx_test_libs = tests/onnx/libcases.la libyoke.la $(TEST_LIBS) $(JANSSON_LIBS)

onnx_tests = tests/onnx/test_arrays tests/onnx/test_command tests/onnx/test_models tests/onnx/test_ranks
check_PROGRAMS += $(onnx_tests)
TESTS += $(onnx_tests)
tests_onnx_test_arrays_LDADD = $(onnx_test_libs)
tests_onnx_test_command_LDADD = $(onnx_test_libs)
tests_onnx_test_models_LDADD = $(onnx_test_libs)
tests_onnx_test_ranks_LDADD = tests/onnx/libcases.la $(RANKS_TEST_LIBS)

# libyoke hides these parts, so the test compiles them again.
if WITH_ONNX
onnx_tests += tests/onnx/test_graph
tests_onnx_test_graph_SOURCES = tests/onnx/test_graph.c src/infer/onnx/file.c src/infer/onnx/graph.c \
	src/infer/onnx/library.c src/infer/onnx/memory.c src/infer/onnx/runner.c src/infer/onnx/session.c \
	src/infer/onnx/trial.c src/comm/comm.c src/comm/no_mpi.c src/io/input.c src/runtime/environment.c
tests_onnx_test_graph_CPPFLAGS = $(AM_CPPFLAGS)
tests_onnx_test_graph_LDADD = $(onnx_test_libs) $(CUDA_LIBS)
endif

EXTRA_DIST += tests/onnx/data tests/onnx/make_fixtures.py
