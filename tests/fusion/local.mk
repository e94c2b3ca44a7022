check_PROGRAMS += tests/fusion/planner
TESTS += tests/fusion/planner
tests_fusion_planner_LDADD = $(TEST_LIBS) $(GLPK_LIBS)
