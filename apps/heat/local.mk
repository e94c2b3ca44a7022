# What the three commands share is a library of its own, which the tests link too.
noinst_LTLIBRARIES += apps/heat/libheat.la
apps_heat_libheat_la_SOURCES = apps/heat/conditions.c apps/heat/conditions.h apps/heat/dataset.c \
	apps/heat/dataset.h apps/heat/foil.c apps/heat/foil.h apps/heat/frame.c apps/heat/frame.h \
	apps/heat/metrics.c apps/heat/metrics.h apps/heat/random.h apps/heat/scaling.c apps/heat/scaling.h \
	apps/heat/scene.c apps/heat/scene.h
apps_heat_libheat_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -fno-math-errno

apps_yoke_SOURCES += apps/heat/fit.c apps/heat/fit.h apps/heat/generate.c apps/heat/model.c apps/heat/model.h \
	apps/heat/pictures.c apps/heat/pictures.h apps/heat/predict.c apps/heat/screening.c apps/heat/screening.h \
	apps/heat/train.c
apps_yoke_LDADD += apps/heat/libheat.la -lm
EXTRA_DIST += bench/heat.py bench/heat_peer.py
