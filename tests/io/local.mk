io_tests = tests/io/npy tests/io/safetensors tests/io/output tests/io/table tests/io/export \
	tests/io/matrix_market tests/io/vector_file
check_PROGRAMS += $(io_tests)
TESTS += $(io_tests)
EXTRA_DIST += tests/io/fixtures tests/io/fixtures.h tests/io/make_fixtures.py tests/io/make_checkpoints.py

tests_io_npy_LDADD = libyoke.la $(TEST_LIBS)
tests_io_safetensors_LDADD = libyoke.la $(TEST_LIBS)
tests_io_output_LDADD = libyoke.la $(TEST_LIBS)
tests_io_table_LDADD = libyoke.la $(TEST_LIBS)
tests_io_export_LDADD = libyoke.la $(TEST_LIBS)
tests_io_matrix_market_LDADD = libyoke.la $(TEST_LIBS)
tests_io_vector_file_LDADD = libyoke.la $(TEST_LIBS)
