libsparse_la_SOURCES += codelets/sparse/batch.c codelets/sparse/codelets.c codelets/sparse/codelets.h \
	codelets/sparse/device.c codelets/sparse/device.h \
	codelets/sparse/layout.h codelets/sparse/product.c codelets/sparse/source.c codelets/sparse/source.h

sparse_embedded = codelets/sparse/factors.inc codelets/sparse/headers.inc codelets/sparse/rows.inc \
	codelets/sparse/totals.inc
EXTRA_DIST += codelets/sparse/factors.cl codelets/sparse/rows.cl codelets/sparse/totals.cl
BUILT_SOURCES += $(sparse_embedded)
CLEANFILES += $(sparse_embedded)
codelets/sparse/headers.inc: codelets/kernel_language.h codelets/sparse/layout.h
	$(EMBED)
codelets/sparse/rows.inc: codelets/sparse/rows.cl
	$(EMBED)
codelets/sparse/factors.inc: codelets/sparse/factors.cl
	$(EMBED)
codelets/sparse/totals.inc: codelets/sparse/totals.cl
	$(EMBED)
