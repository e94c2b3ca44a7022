# Built on request by bench/run.
survey_programs = bench/survey/caller bench/survey/limits
bench_survey_caller_LDADD = libyoke.la libyoke-sched.la
bench_survey_limits_CFLAGS = $(VECTOR_CFLAGS) -march=native -fopenmp
bench_survey_limits_LDADD = -lm

if WITH_X86
survey_programs += bench/survey/limits_avx2
bench_survey_limits_avx2_SOURCES = bench/survey/limits.c
bench_survey_limits_avx2_CFLAGS = $(AVX2_CFLAGS) -fopenmp
bench_survey_limits_avx2_LDADD = -lm
endif

if WITH_FORTRAN
survey_programs += bench/survey/fortran_caller
bench_survey_fortran_caller_SOURCES = bench/survey/fortran_caller.f90
bench_survey_fortran_caller_LDADD = libyoke-fortran.a libyoke.la libyoke-sched.la
bench/survey/fortran_caller.$(OBJEXT): src/fortran/yoke.$(OBJEXT)
endif

EXTRA_PROGRAMS += $(survey_programs)
CLEANFILES += $(survey_programs)
.PHONY: survey-programs
survey-programs: $(survey_programs)

EXTRA_DIST += bench/survey/__init__.py bench/survey/avx2.py bench/survey/callers.py \
	bench/survey/coupler.py bench/survey/files.py bench/survey/flow.py bench/survey/forecasts.py \
	bench/survey/heat.py bench/survey/meshes.py bench/survey/onnx.py bench/survey/opencl.py \
	bench/survey/peer_process.py bench/survey/plugin.py bench/survey/rows.py \
	bench/survey/scale.py bench/survey/sparse.py bench/survey/startup.py bench/survey/systems.py \
	bench/survey/table.py bench/survey/transformer.py bench/flow_cavity.py bench/heat_runs.py \
	bench/tables.py bench/turns.py
