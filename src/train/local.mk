pkginclude_HEADERS += include/yoke/layers.h include/yoke/train.h

libyoke_la_SOURCES += src/train/agreement.c src/train/agreement.h src/train/contest.c src/train/contest.h \
	src/train/cut.c src/train/cut.h src/train/dataset.c src/train/description.c src/train/description.h \
	src/train/files.h src/train/layers.c src/train/layers.h src/train/load.c src/train/network.c \
	src/train/network.h src/train/overlap.c src/train/pipeline.c src/train/predict.c src/train/save.c \
	src/train/sizing.c src/train/step.c src/train/trainer.c src/train/trainer.h src/train/update.c \
	src/train/workers.c
