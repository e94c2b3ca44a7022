libyoke_la_SOURCES += codelets/conv/device/arguments.h codelets/conv/device/backend.c \
	codelets/conv/device/plan.c codelets/conv/device/plan.h

conv_embedded = codelets/conv/device/elements.inc codelets/conv/device/headers.inc \
	codelets/conv/device/sweep.inc codelets/conv/device/weights.inc
EXTRA_DIST += codelets/conv/device/activations.cl codelets/conv/device/elements.cl \
	codelets/conv/device/sweep.cl codelets/conv/device/weights.cl
BUILT_SOURCES += $(conv_embedded)
CLEANFILES += $(conv_embedded)
codelets/conv/device/headers.inc: codelets/kernel_language.h codelets/conv/device/arguments.h \
		codelets/conv/device/activations.cl
	$(EMBED)
codelets/conv/device/elements.inc: codelets/conv/device/elements.cl
	$(EMBED)
codelets/conv/device/sweep.inc: codelets/conv/device/sweep.cl
	$(EMBED)
codelets/conv/device/weights.inc: codelets/conv/device/weights.cl
	$(EMBED)
