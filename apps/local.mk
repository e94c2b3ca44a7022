bin_PROGRAMS += apps/yoke

apps_yoke_SOURCES = apps/command.c apps/command.h apps/main.c apps/shared.c apps/shared.h
apps_yoke_SOURCES += apps/infer.c apps/infer.h apps/infer_files.c apps/infer_files.h apps/infer_report.c
apps_yoke_SOURCES += apps/info.c apps/mesh.c apps/model.c apps/precision.c
apps_yoke_SOURCES += apps/stopping.c apps/stopping.h
apps_yoke_SOURCES += apps/fuse.c apps/run.c apps/child.c apps/child.h apps/trace.c apps/timeline.c apps/timeline.h
apps_yoke_SOURCES += apps/convergence.c apps/convergence.h apps/matrix_job.c apps/matrix_job.h apps/solve.c \
	apps/spmv.c apps/svg.c apps/svg.h
EXTRA_DIST += examples/layers.csv
apps_yoke_LDADD = libyoke.la libyoke-sched.la $(JANSSON_LIBS)
