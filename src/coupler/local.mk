pkginclude_HEADERS += include/yoke/coupler.h

noinst_LTLIBRARIES += libcoupler.la
libyoke_la_LIBADD += libcoupler.la
# Without fused multiply-adds, scaling gives the same bits on every processor.
libcoupler_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize $(VECTOR_COST_CFLAGS) -ffp-contract=off -fno-trapping-math
libcoupler_la_SOURCES = src/coupler/block.c src/coupler/block.h src/coupler/coupler.c src/coupler/coupler.h \
	src/coupler/cubes.c src/coupler/file.c src/coupler/rows.c src/coupler/rows.h src/coupler/settings.c \
	src/coupler/state.c
libcoupler_la_LIBADD = -lm

# Built on request by bench/run.
EXTRA_PROGRAMS += bench/coupler
bench_coupler_LDADD = libyoke.la libyoke-sched.la -lm
