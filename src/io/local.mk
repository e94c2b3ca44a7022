pkginclude_HEADERS += include/yoke/image.h include/yoke/io.h include/yoke/matrix_market.h include/yoke/table.h include/yoke/trace.h

libyoke_la_SOURCES += src/io/array.c src/io/input.c src/io/input.h src/io/npy.c src/io/npy_header.c \
	src/io/npy_header.h src/io/output.c src/io/reals.c src/io/reals.h src/io/safetensors.c \
	src/io/safetensors_write.c src/io/sort_row.h src/io/threads.c src/io/threads.h
libyoke_la_SOURCES += src/io/npy_ranks.c
libyoke_la_SOURCES += src/io/csv_rows.c src/io/csv_rows.h src/io/number.c src/io/number.h src/io/table.c \
	src/io/text.c src/io/text.h
libyoke_la_SOURCES += src/io/paje.c src/io/paje.h src/io/paje_merge.c src/io/paje_trace.c
libyoke_la_SOURCES += src/io/csr_read.c src/io/csr_write.c src/io/decimal.c src/io/decimal.h src/io/lines.c \
	src/io/lines.h src/io/market.h src/io/market_entries.c src/io/market_header.c src/io/vector_file.c
libyoke_la_SOURCES += src/io/canvas.c src/io/canvas.h src/io/frames.c src/io/frames.h src/io/frames_csv.c \
	src/io/frames_tiff.c src/io/picture.c
libyoke_la_LIBADD += $(CSV_LIBS) $(IMAGE_LIBS)
EXTRA_DIST += bench/matrix_market.py bench/requirements-files.txt

bin_SCRIPTS = apps/yoke-export
CLEANFILES += apps/yoke-export
apps/yoke-export: scripts/yoke_export.py
	$(AM_V_GEN)$(MKDIR_P) apps && $(INSTALL_SCRIPT) $< $@
