/* What the Fortran module calls where the C API takes something that Fortran cannot pass. */
#ifndef YOKE_FORTRAN_BRIDGE_H
#define YOKE_FORTRAN_BRIDGE_H

#include <yoke/runtime.h>

/* yoke_runtime_create, for the communicator with this Fortran handle. */
YOKE_API yoke_status yoke_fortran_runtime_create(const yoke_runtime_options *options, int communicator,
                                                 yoke_runtime **runtime);
/* Sets the message, and returns YOKE_ERROR_INPUT. */
YOKE_API yoke_status yoke_fortran_refuse(const char *message);

#endif
