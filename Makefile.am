# One non-recursive build; each folder lists its own files in a local.mk.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir) $(STARPU_CFLAGS) $(JANSSON_CFLAGS) \
	$(HWLOC_CFLAGS) $(IMAGE_CFLAGS) $(MPI_CFLAGS) $(ONNX_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra $(WERROR) -fvisibility=hidden -pthread

lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
dist_bin_SCRIPTS =
pkginclude_HEADERS =
pkgconfig_DATA = yoke-sched.pc
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = LICENSE README.md docs pyproject.toml quickstart scripts
# A native build makes the tarball, and would not see these inside the condition below.
EXTRA_DIST += bench/exchange/rank.c bench/exchange/smpi_calls.c bench/workgroups/rank.c \
	bench/workgroups/smpi_calls.c tests/simulation/summing_rank.c

include cmake/local.mk
include schedulers/local.mk
include schedulers/fusion.mk
include src/exchange/core.mk
include src/infer/job.mk
include tests/support/local.mk

if WITH_SIMGRID
include bench/simulate/local.mk
include bench/exchange/local.mk
include bench/workgroups/local.mk
include tests/simulation/local.mk
else
include bench/overhead.mk
include tests/schedulers/local.mk
include tests/fusion/local.mk
endif

if WITH_LIBRARY
pkgconfig_DATA += yoke.pc
include src/local.mk
include src/io/local.mk
include src/mesh/local.mk
include src/runtime/local.mk
include src/comm/local.mk
include src/energy/local.mk
include src/exchange/local.mk
include src/infer/local.mk
include src/infer/onnx/local.mk
include src/coupler/local.mk
include src/sparse/local.mk
include src/train/local.mk
include src/fortran/local.mk
include codelets/local.mk
include apps/local.mk
include apps/flow/solver.mk
include apps/heat/local.mk
include apps/flow/case.mk
include examples/local.mk
include man/local.mk
include bench/conv.mk
include bench/infer.mk
include bench/onnx.mk
include bench/survey/local.mk
include tests/conv/local.mk
include tests/io/local.mk
include tests/mesh/local.mk
include tests/commands/local.mk
include tests/infer/local.mk
include tests/onnx/local.mk
include tests/energy/local.mk
include tests/infer/job.mk
include tests/coupler/local.mk
include tests/sparse/local.mk
include tests/train/local.mk
include tests/ranks/local.mk
include tests/flow/local.mk
include tests/heat/local.mk
include tests/exchange/local.mk
include tests/fortran/local.mk
include tests/install/local.mk
include tests/manual/local.mk
include tests/fuzz/local.mk
include tests/faults/local.mk

.PHONY: bundle
bundle: all $(check_PROGRAMS)
	$(srcdir)/scripts/bundle.sh $(srcdir) $(distdir)-bundle $(starpu_prefix) '$(cuda_libdir)' '$(have_onnx)' \
		$(check_PROGRAMS) $(noinst_PROGRAMS)
endif
