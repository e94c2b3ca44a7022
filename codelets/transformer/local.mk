libyoke_la_SOURCES += codelets/transformer/backend.h codelets/transformer/codelets.c \
	codelets/transformer/codelets.h codelets/transformer/forward.c codelets/transformer/model.h \
	codelets/transformer/pass.c codelets/transformer/pass.h codelets/transformer/sharing.c \
	codelets/transformer/stages.c codelets/transformer/stages.h codelets/transformer/cpu/choose.c \
	codelets/transformer/device/backend.c

transformer_cpu_sources = codelets/transformer/cpu/attention.c \
	codelets/transformer/cpu/attention_lanes.c codelets/transformer/cpu/backend.c \
	codelets/transformer/cpu/gelu.h codelets/transformer/cpu/kernels.h \
	codelets/transformer/cpu/narrow.c codelets/transformer/cpu/narrow.h \
	codelets/transformer/cpu/pack.c codelets/transformer/cpu/product.c \
	codelets/transformer/cpu/tile.c

transformer_cpu_builds = codelets/libtransformer-portable.la
codelets_libtransformer_portable_la_SOURCES = $(transformer_cpu_sources)
codelets_libtransformer_portable_la_CFLAGS = $(VECTOR_CFLAGS)
if WITH_X86
transformer_cpu_builds += codelets/libtransformer-avx2.la codelets/libtransformer-avx512.la \
	codelets/libtransformer-winograd.la
codelets_libtransformer_avx2_la_SOURCES = $(transformer_cpu_sources)
codelets_libtransformer_avx2_la_CFLAGS = $(AVX2_CFLAGS) -DVARIANT=avx2
codelets_libtransformer_avx512_la_SOURCES = $(transformer_cpu_sources)
codelets_libtransformer_avx512_la_CFLAGS = $(AVX512_CFLAGS) -DVARIANT=avx512
codelets_libtransformer_winograd_la_SOURCES = $(transformer_cpu_sources)
codelets_libtransformer_winograd_la_CFLAGS = $(AVX512_CFLAGS) -DVARIANT=winograd -DWINOGRAD=1
endif
noinst_LTLIBRARIES += $(transformer_cpu_builds)
libyoke_la_LIBADD += $(transformer_cpu_builds)

transformer_kernel_sources = codelets/kernel_language.h codelets/transformer/device/arguments.h \
	codelets/transformer/device/kernels.cl
EXTRA_DIST += $(transformer_kernel_sources)
BUILT_SOURCES += codelets/transformer/device/kernels.inc
CLEANFILES += codelets/transformer/device/kernels.inc
codelets/transformer/device/kernels.inc: $(transformer_kernel_sources)
	$(EMBED)

if WITH_CUDA
libyoke_la_SOURCES += codelets/transformer/device/kernels_cuda.cu
codelets/transformer/device/kernels_cuda.lo: $(transformer_kernel_sources)
endif
