# Built on request by bench/run, which installs its peers.
EXTRA_PROGRAMS += bench/products
bench_products_SOURCES = bench/products.c codelets/cpu_kernels.c codelets/host_memory.c \
	codelets/transformer/cpu/choose.c
bench_products_CFLAGS = $(AM_CFLAGS)
bench_products_LDADD = $(transformer_cpu_builds) libyoke-sched.la -ldnnl -lxsmm -lxsmmnoblas

EXTRA_DIST += bench/sparse bench/accuracy.py bench/common.py bench/infer.py bench/requirements.txt bench/run \
	bench/memory.py bench/tbl_transformer.py
