pkginclude_HEADERS += include/yoke/runtime.h include/yoke/yoke.h

libyoke_la_SOURCES += src/runtime/devices.c src/runtime/devices.h src/runtime/environment.c \
	src/runtime/environment.h src/runtime/runtime.c src/runtime/runtime.h src/runtime/signals.c \
	src/runtime/signals.h src/runtime/start.c src/runtime/start.h src/runtime/parallel.c
libyoke_la_SOURCES += src/runtime/launcher.c src/runtime/trace.c
if WITH_OPENCL
libyoke_la_SOURCES += src/runtime/opencl.c
libyoke_la_LIBADD += $(OPENCL_LIBS)
else
libyoke_la_SOURCES += src/runtime/no_opencl.c
endif
