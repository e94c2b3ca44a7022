check_PROGRAMS += tests/conv/test_cpu
TESTS += tests/conv/test_cpu
tests_conv_test_cpu_SOURCES = tests/conv/reference.c tests/conv/reference.h tests/conv/stacks.h \
	tests/conv/test_cpu.c $(conv_cpu_support)
tests_conv_test_cpu_CFLAGS = $(AM_CFLAGS)
tests_conv_test_cpu_LDADD = $(conv_cpu_builds) $(TEST_LIBS) -lm

check_PROGRAMS += tests/conv/test_device
TESTS += tests/conv/test_device
tests_conv_test_device_SOURCES = tests/conv/reference.c tests/conv/test_device.c
tests_conv_test_device_LDADD = $(train_test_libs) -lm
