pkginclude_HEADERS += include/yoke/energy.h

libyoke_la_SOURCES += src/energy/gpus.c src/energy/meter.c src/energy/meter.h src/energy/nvml.c src/energy/nvml.h \
	src/energy/rapl.c src/energy/rapl.h
