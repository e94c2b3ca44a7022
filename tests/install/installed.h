/* Gives a test an installed Yoke in place of the build. */
#ifndef YOKE_TESTS_INSTALLED_H
#define YOKE_TESTS_INSTALLED_H

#include "tests/support/support.h"

/* Each case begins with it. It stages `make install` once, unless YOKE_TEST_PREFIX names an installation, and
 * sets the variables that a user would, and LIB and DOC to the folders of the libraries and the manual. */
void use_installed_yoke(void);

/* Runs a shell command that must succeed, and gives its standard output. */
#define output_of(...) succeeded(run_command(__VA_ARGS__))
const char *succeeded(struct command_result result);

#endif
