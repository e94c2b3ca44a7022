# The physics and the metrics are a library of their own, which the tests link too.
noinst_LTLIBRARIES += apps/heat/libheat.la
apps_heat_libheat_la_SOURCES = apps/heat/conditions.c apps/heat/conditions.h apps/heat/dataset.c \
	apps/heat/dataset.h apps/heat/foil.c apps/heat/foil.h apps/heat/random.h apps/heat/scene.c apps/heat/scene.h
apps_heat_libheat_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -fno-math-errno

apps_yoke_SOURCES += apps/heat/generate.c
apps_yoke_LDADD += apps/heat/libheat.la -lm
