# Cases and output are a library of their own, which the tests link too.
noinst_LTLIBRARIES += apps/flow/libcase.la
apps_flow_libcase_la_SOURCES = apps/flow/case.c apps/flow/case.h apps/flow/case_formula.c apps/flow/case_formula.h \
	apps/flow/case_keys.c apps/flow/case_keys.h apps/flow/case_mesh.c apps/flow/case_rules.c
apps_flow_libcase_la_SOURCES += apps/flow/output.c apps/flow/output.h apps/flow/output_series.c \
	apps/flow/output_series.h apps/flow/output_slice.c apps/flow/output_slice.h apps/flow/output_vtu.c \
	apps/flow/output_vtu.h apps/flow/output_earlier.c apps/flow/output_earlier.h
apps_flow_libcase_la_CPPFLAGS = $(AM_CPPFLAGS) $(CASE_CFLAGS)
apps_flow_libcase_la_LIBADD = $(CASE_LIBS) -lm

apps_yoke_LDADD += apps/flow/libcase.la
EXTRA_DIST += examples/flow/cavity.geo examples/flow/cavity.msh examples/flow/cube.geo examples/flow/cube.msh \
	examples/flow/cylinder.geo examples/flow/cylinder.msh examples/flow/make_meshes.py
EXTRA_DIST += bench/flow.py bench/flow_foam.py bench/requirements-flow.txt
