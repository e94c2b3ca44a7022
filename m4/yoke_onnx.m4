# YOKE_ONNX: on when pkg-config knows ONNX Runtime 1.21 or later, or --with-onnxruntime names its folder.
# Nothing links with it: the library is loaded, by the path found here, when a program loads an ONNX model.
AC_DEFUN([YOKE_ONNX], [
    AC_ARG_WITH([onnxruntime], [AS_HELP_STRING([--with-onnxruntime=DIR],
        [take ONNX Runtime from DIR/include and DIR/lib; --without-onnxruntime leaves out ONNX models])])
    AS_CASE([$with_onnxruntime],
        [no], [],
        [yes | ""], [
            PKG_CHECK_EXISTS([libonnxruntime], [
                onnx_includes=$($PKG_CONFIG --variable=includedir libonnxruntime)
                onnx_libraries=$($PKG_CONFIG --variable=libdir libonnxruntime)
            ])
        ], [
            onnx_prefix=$(cd "$with_onnxruntime" && pwd)
            onnx_includes=$onnx_prefix/include onnx_libraries="$onnx_prefix/lib $onnx_prefix/lib64"
        ])
    AC_MSG_CHECKING([for ONNX Runtime 1.21 or later])
    for onnx_library in $(for folder in $onnx_libraries; do echo $folder/libonnxruntime.so.1 $folder/libonnxruntime.so; done) ""; do
        test -f "$onnx_library" && break
    done
    saved_cppflags=$CPPFLAGS
    for folder in "" /onnxruntime /onnxruntime/core/session; do
        AS_IF([test -n "$onnx_library" && test -f "$onnx_includes$folder/onnxruntime_c_api.h"], [
            CPPFLAGS="$saved_cppflags -isystem $onnx_includes$folder"
            AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <onnxruntime_c_api.h>]],
                                               [[_Static_assert(ORT_API_VERSION >= 21, "too old");]])],
                              [have_onnx=$onnx_library ONNX_CFLAGS="-isystem $onnx_includes$folder"])
        ])
    done
    CPPFLAGS=$saved_cppflags
    AC_MSG_RESULT([$have_onnx])
    AC_SUBST([ONNX_CFLAGS])
    AC_SUBST([have_onnx])
    AS_IF([test "$have_onnx" != no], [
        AC_DEFINE_UNQUOTED([ONNXRUNTIME_LIBRARY], ["$have_onnx"], [The path of ONNX Runtime's library.])
    ], [test "${with_onnxruntime:-no}" != no], [
        AC_MSG_ERROR([ONNX Runtime 1.21 or later was not found: give its folder as --with-onnxruntime=DIR])
    ])
    YOKE_DEFINE_FLAG([YOKE_WITH_ONNX], [${ONNX_CFLAGS:+yes}], [Whether ONNX models can be run.])
])
