mesh_tests = tests/mesh/test_box tests/mesh/test_case tests/mesh/test_gmsh tests/mesh/test_output
check_PROGRAMS += $(mesh_tests)
TESTS += $(mesh_tests)
EXTRA_DIST += tests/mesh/checks.h tests/mesh/data tests/mesh/make_fixtures.py

tests_mesh_test_box_LDADD = libyoke.la $(TEST_LIBS) -lm
tests_mesh_test_gmsh_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS) -lm
tests_mesh_test_case_LDADD = apps/flow/libcase.la libyoke.la $(TEST_LIBS)
tests_mesh_test_output_SOURCES = tests/mesh/test_output.c apps/shared.c apps/command.c
tests_mesh_test_output_LDADD = apps/flow/libcase.la libyoke.la $(TEST_LIBS) $(JANSSON_LIBS) $(IMAGE_LIBS)
