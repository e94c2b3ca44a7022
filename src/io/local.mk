pkginclude_HEADERS += include/yoke/io.h

libyoke_la_SOURCES += src/io/array.c src/io/input.c src/io/input.h src/io/npy.c src/io/npy_header.c \
	src/io/npy_header.h src/io/output.c src/io/reals.c src/io/reals.h src/io/safetensors.c \
	src/io/safetensors_write.c

bin_SCRIPTS = apps/yoke-export
CLEANFILES += apps/yoke-export
apps/yoke-export: scripts/yoke_export.py
	$(AM_V_GEN)$(MKDIR_P) apps && $(INSTALL_SCRIPT) $< $@
