# Inference with a simulated rank on each core. Only `rank` runs inside SimGrid; `compare` starts it.
noinst_PROGRAMS += bench/workgroups/compare
noinst_LTLIBRARIES += bench/workgroups/libjobs.la
bench_workgroups_libjobs_la_SOURCES = bench/workgroups/jobs.c bench/workgroups/jobs.h
bench_workgroups_libjobs_la_LIBADD = bench/exchange/libcluster.la bench/simulate/libstudies.la -lm
bench_workgroups_compare_LDADD = bench/workgroups/libjobs.la

all-local: bench/workgroups/rank
CLEANFILES += bench/workgroups/rank
bench/workgroups/rank: bench/workgroups/rank.c bench/workgroups/smpi_calls.c $(job_sources) schedulers/alpha.c \
	$(smpi_comm_sources)
	$(AM_V_CCLD)$(smpi_build)
