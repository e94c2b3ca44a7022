exchange_tests = tests/exchange/test_sums
check_PROGRAMS += $(exchange_tests)
TESTS += $(exchange_tests)

check_LTLIBRARIES += tests/exchange/libmodel.la
tests_exchange_libmodel_la_SOURCES = tests/exchange/model.c tests/exchange/model.h
EXCHANGE_TEST_LIBS = tests/exchange/libmodel.la $(RANKS_TEST_LIBS)
tests_exchange_test_sums_LDADD = $(EXCHANGE_TEST_LIBS)
