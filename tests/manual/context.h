/* What the manual's pieces of C take for granted. A block's own `given` mark adds the rest. */
#include <starpu.h>
#include <yoke/yoke.h>

#include <math.h>
#include <stdio.h>

extern yoke_runtime *runtime;
extern yoke_model *model;
extern yoke_solver *solver;
