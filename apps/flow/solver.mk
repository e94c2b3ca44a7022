# The solver is a library of its own, which the tests link too.
noinst_LTLIBRARIES += apps/flow/libflow.la
apps_flow_libflow_la_SOURCES = apps/flow/algebra.c apps/flow/algebra.h apps/flow/box_field.c \
	apps/flow/box_field.h apps/flow/checkpoint.c \
	apps/flow/checkpoint.h apps/flow/coupling.c apps/flow/coupling.h apps/flow/diffusion.c \
	apps/flow/eddy.c apps/flow/eddy.h \
	apps/flow/flow.c apps/flow/flow.h apps/flow/forcing.c apps/flow/pace.c apps/flow/poisson.c \
	apps/flow/poisson.h apps/flow/polynomial.c apps/flow/polynomial.h apps/flow/report.c apps/flow/report.h \
	apps/flow/rows.c apps/flow/rows.h apps/flow/stencil.c apps/flow/stencil.h apps/flow/transport.c \
	apps/flow/transport.h
apps_flow_libflow_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -fno-math-errno

apps_yoke_SOURCES += apps/flow/comparison.c \
	apps/flow/comparison.h apps/flow/forecast.c apps/flow/forecast.h apps/flow/run.c apps/flow/snapshots.c \
	apps/flow/snapshots.h
apps_yoke_LDADD += apps/flow/libflow.la
EXTRA_DIST += bench/requirements-validate-flow.txt bench/validate_flow.py bench/validate_flow_meshes.py
EXTRA_DIST += scripts/flow_polynomials.py
EXTRA_DIST += examples/flow/cavity.ini examples/flow/cavity-probes.csv examples/flow/cube.ini \
	examples/flow/cylinder.ini examples/flow/heated-cavity.ini examples/flow/stirred.ini \
	examples/flow/stirred.safetensors examples/flow/train_stirred.py
