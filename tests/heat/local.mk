heat_tests = tests/heat/test_foil tests/heat/test_generate tests/heat/test_image tests/heat/test_metrics \
	tests/heat/test_predict tests/heat/test_train
check_PROGRAMS += $(heat_tests)
TESTS += $(heat_tests)
EXTRA_DIST += tests/heat/data tests/heat/heat.h tests/heat/make_fixtures.py

heat_test_libs = apps/heat/libheat.la libyoke.la $(TEST_LIBS) $(JANSSON_LIBS) -lm
tests_heat_test_foil_SOURCES = tests/heat/test_foil.c apps/shared.c
tests_heat_test_foil_LDADD = $(heat_test_libs)
tests_heat_test_metrics_SOURCES = tests/heat/test_metrics.c apps/shared.c
tests_heat_test_metrics_LDADD = $(heat_test_libs)
tests_heat_test_image_LDADD = libyoke.la $(TEST_LIBS) $(IMAGE_LIBS) -lm
tests_heat_test_generate_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS) -lm
tests_heat_test_predict_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS) -lm
tests_heat_test_train_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS) -lm
