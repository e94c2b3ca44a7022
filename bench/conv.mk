# Built on request by bench/run, which installs its peer.
EXTRA_PROGRAMS += bench/conv
bench_conv_SOURCES = bench/conv.c bench/conv.h bench/conv_onednn.c $(conv_cpu_support)
bench_conv_CFLAGS = $(AM_CFLAGS)
bench_conv_LDADD = $(conv_cpu_builds) libyoke-sched.la -ldnnl -lm
