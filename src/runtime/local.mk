pkginclude_HEADERS += include/yoke/runtime.h include/yoke/yoke.h

libyoke_la_SOURCES += src/runtime/devices.c src/runtime/devices.h src/runtime/environment.c \
	src/runtime/environment.h src/runtime/runtime.c src/runtime/runtime.h src/runtime/signals.c \
	src/runtime/signals.h src/runtime/start.c src/runtime/start.h src/runtime/parallel.c \
	src/runtime/shared_memory.c src/runtime/shared_memory.h src/runtime/state.h src/runtime/turns.c
libyoke_la_SOURCES += src/runtime/launcher.c src/runtime/trace.c src/runtime/allot.c src/runtime/allot.h \
	src/runtime/node.c src/runtime/node.h src/runtime/home.c src/runtime/home.h src/runtime/trace.h
libyoke_la_LIBADD += $(HWLOC_LIBS)
if WITH_CUDA
libyoke_la_SOURCES += src/runtime/cuda.c
else
libyoke_la_SOURCES += src/runtime/no_cuda.c
endif
if WITH_OPENCL
libyoke_la_SOURCES += src/runtime/opencl.c
libyoke_la_LIBADD += $(OPENCL_LIBS)
else
libyoke_la_SOURCES += src/runtime/no_opencl.c
endif
