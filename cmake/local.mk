cmakedir = $(libdir)/cmake/yoke
cmake_DATA = cmake/yoke-config.cmake cmake/yoke-config-version.cmake
EXTRA_DIST += $(cmake_DATA:=.in)
CLEANFILES += $(cmake_DATA)

# Only make knows the installation's folders in full.
cmake/%.cmake: cmake/%.cmake.in Makefile
	$(AM_V_GEN)$(MKDIR_P) cmake && sed -e 's|@libdir[@]|$(libdir)|; s|@includedir[@]|$(includedir)|' \
		-e 's|@VERSION[@]|$(VERSION)|; s|@have_fortran[@]|$(have_fortran)|' \
		-e 's|@starpu_cflags[@]|$(filter-out -D%,$(subst -isystem ,-I,$(STARPU_CFLAGS)))|' \
		-e 's|@starpu_libs[@]|$(STARPU_LIBS)|' $< >$@
