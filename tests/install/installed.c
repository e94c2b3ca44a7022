/* Stages an installation, and points the environment at it. */
#include "installed.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define FOLDER_OF(file) "$(find \"$STAGE\" -name " file " -printf %h)"

const char *succeeded(struct command_result result)
{
    require(result.status == 0, "exit status %d:\n%s%s", result.status, result.out, result.err);
    return result.out;
}

/* The value is expanded by the shell. */
static void set(const char *name, const char *value)
{
    setenv(name, output_of("printf %%s \"%s\"", value), 1);
}

static void stage(void)
{
    set("STAGE", "$PWD/stage");
    output_of("MAKEFLAGS= make -C \"$YOKE_BUILD_DIR\" install DESTDIR=\"$STAGE\"");
    output_of(
        "find \"$STAGE\" -name '*.pc' -exec sed -i -E \"s#^([a-z_]*(prefix|dir))=/#\\1=$STAGE/#\" {} +");
    set("PATH", FOLDER_OF("yoke-export") ":$PATH");
    set("LIB", FOLDER_OF("libyoke.so"));
    set("DOC", FOLDER_OF("LICENSE"));
    set("PKG_CONFIG_PATH", FOLDER_OF("yoke.pc") ":" YOKE_STARPU_PREFIX "/lib/pkgconfig:$PKG_CONFIG_PATH");
    /* The command's own path to its libraries leads to where they will be. */
    set("LD_LIBRARY_PATH", "$LIB${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
}

void use_installed_yoke(void)
{
#ifdef __SANITIZE_ADDRESS__
    skip_because("users' programs cannot load a library that was built with sanitizers");
#endif
    static bool ready;
    if (ready)
        return;
    /* Libtool has put the build's libraries here, where they would come before the installed ones. */
    set("LD_LIBRARY_PATH", "$(echo $LD_LIBRARY_PATH | tr : '\\n' | grep -v '/[.]libs$' | paste -sd:)");
    if (getenv("YOKE_TEST_PREFIX")) {
        set("PATH", "$YOKE_TEST_PREFIX/bin:$PATH");
        set("LIB", "$YOKE_TEST_PREFIX/lib");
        set("DOC", "$YOKE_TEST_PREFIX/share/doc/yoke");
        set("PKG_CONFIG_PATH", "$LIB/pkgconfig");
    } else
        stage();
    set("CMAKE_PREFIX_PATH", "$LIB/..:$LIB/cmake");
    set("FC", FORTRAN_COMPILER);
    set("YOKE_BUILD_DIR", "$PWD/no-build");
    ready = true;
}
