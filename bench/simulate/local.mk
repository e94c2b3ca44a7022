# The simulated comparisons. Only `model` runs inside SimGrid; the rest start it, and StarPU's examples.
noinst_PROGRAMS += bench/simulate/model bench/simulate/compare
noinst_LTLIBRARIES += bench/simulate/libstudies.la

bench_simulate_model_SOURCES = bench/simulate/model.c bench/simulate/model.h bench/simulate/machines.h \
	bench/simulate/model_inference.c bench/simulate/model_spmv.c
bench_simulate_model_LDADD = libyoke-sched.la $(STARPU_LIBS)
bench_simulate_model_LDFLAGS = -no-install

bench_simulate_libstudies_la_SOURCES = bench/simulate/launch.c bench/simulate/launch.h \
	bench/simulate/studies.c bench/simulate/studies.h

bench_simulate_compare_SOURCES = bench/simulate/compare.c bench/simulate/plot.c bench/simulate/plot.h
bench_simulate_compare_LDADD = bench/simulate/libstudies.la
