# The gradient exchange on simulated clusters. Only `rank` runs inside SimGrid; `compare` starts it.
noinst_PROGRAMS += bench/exchange/compare
noinst_LTLIBRARIES += bench/exchange/libcluster.la
bench_exchange_libcluster_la_SOURCES = bench/exchange/cases.c bench/exchange/cases.h bench/exchange/cluster.c \
	bench/exchange/cluster.h bench/exchange/rules.h
bench_exchange_compare_LDADD = bench/exchange/libcluster.la -lm

# The library's own exchange, transport and planner, through SMPI's compiler and without StarPU.
smpi_comm_sources = src/comm/comm.c src/comm/comm.h src/comm/mpi.c src/comm/transport.h \
	src/runtime/launcher.c schedulers/status.c
smpi_sources = bench/exchange/smpi_calls.c $(smpi_comm_sources) $(exchange_core_sources) $(fusion_sources) \
	schedulers/statistics.c include/yoke/exchange.h include/yoke/fusion.h
smpi_build = $(MKDIR_P) $(@D) && smpicc -std=gnu11 -O1 -Wall -Wextra $(WERROR) -I$(srcdir)/include -I$(srcdir) \
	-Wl,-Bsymbolic-functions $(filter %.c,$^) $(GLPK_LIBS) -o $@

all-local: bench/exchange/rank
CLEANFILES += bench/exchange/rank
bench/exchange/rank: bench/exchange/rank.c bench/exchange/cases.c bench/exchange/cases.h \
	bench/exchange/rules.h $(smpi_sources)
	$(AM_V_CCLD)$(smpi_build)
