pkginclude_HEADERS += include/yoke/infer.h

libyoke_la_SOURCES += src/infer/binding.c src/infer/binding.h src/infer/checkpoint.c src/infer/checkpoint.h \
	src/infer/chunking.c src/infer/forecast.c src/infer/keys.c src/infer/keys.h src/infer/model.c \
	src/infer/model.h src/infer/seeded.c src/infer/stations.c src/infer/team.c
