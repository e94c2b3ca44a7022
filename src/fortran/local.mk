libyoke_la_SOURCES += src/fortran/bridge.c src/fortran/bridge.h

# Joined, in this order, into the one file that a user of another compiler needs.
fortran_sources = src/fortran/status.f90 src/fortran/runtime.f90 src/fortran/array.f90 src/fortran/model.f90 \
	src/fortran/coupler.f90 src/fortran/solver.f90 src/fortran/api.f90
EXTRA_DIST += $(fortran_sources)
nodist_pkginclude_HEADERS = src/fortran/yoke.f90
CLEANFILES += src/fortran/yoke.f90
src/fortran/yoke.f90: $(fortran_sources)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $^ >$@

if WITH_FORTRAN
# An archive adds nothing to C programs, so one pkg-config name serves all languages.
lib_LIBRARIES = libyoke-fortran.a
libyoke_fortran_a_AR = $(AR) cr
nodist_libyoke_fortran_a_SOURCES = src/fortran/yoke.f90

# Some compilers read the inner modules' files too.
fortran_modules = yoke.mod yoke_status_module.mod yoke_runtime_module.mod yoke_array_module.mod \
	yoke_model_module.mod yoke_coupler_module.mod yoke_solver_module.mod
fortrandir = $(pkglibdir)/fortran
fortran_DATA = $(fortran_modules)
CLEANFILES += $(fortran_modules)
$(fortran_modules): src/fortran/yoke.$(OBJEXT) ;
endif
