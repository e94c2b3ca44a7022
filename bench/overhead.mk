noinst_PROGRAMS += bench/overhead
bench_overhead_LDADD = libyoke-sched.la $(STARPU_LIBS)
