# YOKE_STARPU_HAS(MACRO, VARIABLE): sets VARIABLE to yes if StarPU's configuration defines MACRO.
AC_DEFUN([YOKE_STARPU_HAS], [
    saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $STARPU_CFLAGS"
    AC_CHECK_DECL([$1], [$2=yes], [$2=no], [[#include <starpu_config.h>]])
    CPPFLAGS=$saved_cppflags
])

# YOKE_STARPU: finds StarPU 1.4. Its headers, and CUDA's, are system headers, so that they raise no warnings.
AC_DEFUN([YOKE_STARPU], [
    PKG_CHECK_MODULES([STARPU], [starpu-1.4], [],
        [AC_MSG_ERROR([StarPU 1.4 was not found: set PKG_CONFIG_PATH, or run ./quickstart build])])
    STARPU_CFLAGS=$(echo " $STARPU_CFLAGS" | sed 's/ -I/ -isystem /g')
    starpu_version=$($PKG_CONFIG --modversion starpu-1.4)
    AC_SUBST([starpu_prefix], [$($PKG_CONFIG --variable=prefix starpu-1.4)])
    AC_SUBST([starpu_libdir], [$($PKG_CONFIG --variable=libdir starpu-1.4)])
    # Libtool records the folder only if StarPU still has its .la file, which packagers remove.
    AS_CASE([$starpu_libdir], [/usr/lib* | /lib*], [], [STARPU_LIBS="$STARPU_LIBS -Wl,-rpath,$starpu_libdir"])
    YOKE_STARPU_HAS([STARPU_USE_FXT], [have_fxt])
    YOKE_DEFINE_FLAG([YOKE_WITH_FXT], [$have_fxt], [Whether StarPU can record traces.])
    AC_DEFINE_UNQUOTED([YOKE_STARPU_PREFIX], ["$starpu_prefix"], [Where StarPU's tools are installed.])
])
