libyoke_la_SOURCES += codelets/conv/backend.h codelets/conv/codelets.c codelets/conv/codelets.h \
	codelets/conv/crew.c codelets/conv/crew.h codelets/conv/memory.c \
	codelets/conv/memory.h codelets/conv/optimise.c codelets/conv/optimise.h \
	codelets/conv/optimise_arguments.h codelets/conv/piece.c codelets/conv/piece.h codelets/conv/update.h

optimise_kernel_sources = codelets/kernel_language.h codelets/conv/update.h \
	codelets/conv/optimise_arguments.h codelets/conv/optimise.cl
EXTRA_DIST += codelets/conv/optimise.cl
BUILT_SOURCES += codelets/conv/optimise.inc
CLEANFILES += codelets/conv/optimise.inc
codelets/conv/optimise.inc: $(optimise_kernel_sources)
	$(EMBED)

if WITH_CUDA
libyoke_la_SOURCES += codelets/conv/optimise_cuda.cu
codelets/conv/optimise_cuda.lo: $(optimise_kernel_sources)
endif
