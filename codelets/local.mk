libyoke_la_SOURCES += codelets/accelerator.c codelets/accelerator.h codelets/failure.h \
	codelets/host_memory.c codelets/host_memory.h codelets/kernel_language.h codelets/ranges.h \
	codelets/cpu_kernels.c codelets/cpu_kernels.h codelets/vector.h codelets/model.c codelets/model.h codelets/shapes.h \
	codelets/floating_point.h
if WITH_OPENCL
libyoke_la_SOURCES += codelets/accelerator_opencl.c
endif
if WITH_CUDA
libyoke_la_SOURCES += codelets/accelerator_cuda.c codelets/cuda_module.c codelets/cuda_module.h \
	codelets/kernel_cache.c codelets/kernel_cache.h
libyoke_la_LIBADD += $(CUDA_LIBS)
endif

# CPU kernels are built once for each instruction set, and chosen at run time.
VECTOR_CFLAGS = $(AM_CFLAGS) -ffp-contract=fast -fno-math-errno
AVX2_CFLAGS = $(VECTOR_CFLAGS) -mavx2 -mfma
AVX512_CFLAGS = $(VECTOR_CFLAGS) -mavx512f -mfma

# Writes the prerequisites, joined, as the bytes of a C array: this embeds a device source.
EMBED = $(AM_V_GEN)$(MKDIR_P) $(@D) && cat $^ | od -An -v -tx1 | sed "s/ \(..\)/'\\\\x\1',/g" >$@

# Without these two C++ features, nvcc's output needs no C++ run-time library.
.cu.lo:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(NVCC) $(NVCCFLAGS) \
		-forward-unknown-to-host-compiler -fno-exceptions -fno-threadsafe-statics -fvisibility=hidden \
		-I$(srcdir) -c $< -o $@

include codelets/conv/cpu/local.mk
include codelets/conv/device/local.mk
include codelets/sparse/local.mk
include codelets/transformer/local.mk
include codelets/conv/local.mk
