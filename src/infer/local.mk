pkginclude_HEADERS += include/yoke/custom.h include/yoke/infer.h include/yoke/model.h

libyoke_la_SOURCES += $(job_sources) src/infer/call.c src/infer/convert.c src/infer/load.c src/infer/model.c \
	src/infer/model.h src/infer/onnx.h src/infer/places.c src/infer/shapes.c src/infer/tasks.c src/infer/tasks.h

include src/infer/transformer/local.mk
