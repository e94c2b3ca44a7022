energy_tests = tests/energy/test_command tests/energy/test_meter
check_PROGRAMS += $(energy_tests)
TESTS += $(energy_tests)
tests_energy_test_command_LDADD = libyoke.la $(TEST_LIBS) $(JANSSON_LIBS)

# libyoke hides these parts, so the test compiles them again.
tests_energy_test_meter_SOURCES = tests/energy/test_meter.c src/energy/meter.c src/energy/nvml.c src/energy/rapl.c \
	$(comm_test_sources)
tests_energy_test_meter_CPPFLAGS = $(AM_CPPFLAGS)
tests_energy_test_meter_LDADD = $(RANKS_TEST_LIBS)
EXTRA_tests_energy_test_meter_DEPENDENCIES = tests/energy/libnvidia-ml.la

# With -rpath, libtool makes a shared library of it.
check_LTLIBRARIES += tests/energy/libnvidia-ml.la
tests_energy_libnvidia_ml_la_SOURCES = tests/energy/mock_nvml.c
tests_energy_libnvidia_ml_la_LDFLAGS = -rpath $(abs_builddir) -version-info 1
