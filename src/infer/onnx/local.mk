if WITH_ONNX
libyoke_la_SOURCES += src/infer/onnx/define.c src/infer/onnx/file.c src/infer/onnx/file.h src/infer/onnx/graph.c \
	src/infer/onnx/graph.h src/infer/onnx/library.c src/infer/onnx/library.h src/infer/onnx/memory.c \
	src/infer/onnx/memory.h src/infer/onnx/runner.c src/infer/onnx/runner.h src/infer/onnx/session.c \
	src/infer/onnx/session.h src/infer/onnx/trial.c src/infer/onnx/trial.h
else
libyoke_la_SOURCES += src/infer/onnx/absent.c
endif
