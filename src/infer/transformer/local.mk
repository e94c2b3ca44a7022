libyoke_la_SOURCES += src/infer/transformer/binding.c src/infer/transformer/binding.h \
	src/infer/transformer/checkpoint.c src/infer/transformer/checkpoint.h \
	src/infer/transformer/keys.c src/infer/transformer/keys.h src/infer/transformer/metadata.c \
	src/infer/transformer/metadata.h src/infer/transformer/seeded.c

libyoke_la_SOURCES += src/infer/transformer/builtin.c src/infer/transformer/builtin.h \
	src/infer/transformer/stations.c src/infer/transformer/team.c
