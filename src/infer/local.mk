pkginclude_HEADERS += include/yoke/custom.h include/yoke/infer.h include/yoke/model.h

libyoke_la_SOURCES += src/infer/forecast.c src/infer/model.c src/infer/model.h src/infer/onnx.h

include src/infer/transformer/local.mk
