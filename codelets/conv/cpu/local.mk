libyoke_la_SOURCES += codelets/conv/cpu/choose.c

conv_cpu_sources = codelets/conv/cpu/backend.c codelets/conv/cpu/backend.h codelets/conv/cpu/direct.c \
	codelets/conv/cpu/dots.c codelets/conv/cpu/finish.h codelets/conv/cpu/frame.c \
	codelets/conv/cpu/frame.h codelets/conv/cpu/plan.c \
	codelets/conv/cpu/plan.h codelets/conv/cpu/product.c codelets/conv/cpu/product.h \
	codelets/conv/cpu/tiles.c codelets/conv/cpu/tiles.h codelets/conv/cpu/toom.h codelets/conv/cpu/winograd.c

conv_cpu_builds = codelets/libconv-portable.la
codelets_libconv_portable_la_SOURCES = $(conv_cpu_sources)
codelets_libconv_portable_la_CFLAGS = $(VECTOR_CFLAGS)
if WITH_X86
conv_cpu_builds += codelets/libconv-avx2.la codelets/libconv-avx512.la
codelets_libconv_avx2_la_SOURCES = $(conv_cpu_sources)
codelets_libconv_avx2_la_CFLAGS = $(AVX2_CFLAGS) -DVARIANT=avx2
codelets_libconv_avx512_la_SOURCES = $(conv_cpu_sources)
codelets_libconv_avx512_la_CFLAGS = $(AVX512_CFLAGS) -DVARIANT=avx512
endif
noinst_LTLIBRARIES += $(conv_cpu_builds)
libyoke_la_LIBADD += $(conv_cpu_builds)

# For programs that call the back end itself, which the library hides. They link with $(conv_cpu_builds).
conv_cpu_support = codelets/conv/cpu/choose.c codelets/cpu_kernels.c codelets/host_memory.c
