/* The diagonal preconditioners, Jacobi's and none, and what the others borrow from them. */
#include "solver.h"

#include <stdlib.h>

YOKE_KERNEL(jacobi, "rrw", 1, YOKE_SUM, v[2] = v[0] * v[1]; out[0] = v[0] * v[2];);

yoke_status preconditioner_allocate(size_t bytes, struct preconditioner head, struct preconditioner **made)
{
    if (!(*made = calloc(1, bytes)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a preconditioner");
    **made = head;
    return YOKE_OK;
}

static yoke_status apply_diagonal(struct preconditioner *self, yoke_vector *r, yoke_vector *z,
                                  yoke_scalar *rz)
{
    return APPLY(jacobi, .vectors = {r, self->diagonal, z}, .result = rz);
}

static void destroy(struct preconditioner *self)
{
    yoke_vector_destroy(self->diagonal);
    free(self);
}

yoke_status make_jacobi(const yoke_solver *solver, struct preconditioner **made)
{
    SCOPED double *diagonal = NULL;
    YOKE_TRY(preconditioner_allocate(sizeof **made,
                                     (struct preconditioner){apply_diagonal, .destroy = destroy}, made));
    YOKE_TRY(csr_diagonal(&solver->host, &diagonal));
    YOKE_TRY(vector_create(solver->space, &(*made)->diagonal));
    for (int64_t i = 0; i < solver->space->count; i++)
        (*made)->diagonal->host[i] = diagonal[i] != 0 ? 1 / diagonal[i] : 0;
    return YOKE_OK;
}

/* It has the matrix's sign, as every other preconditioner does. */
yoke_status make_identity(const yoke_solver *solver, struct preconditioner **made)
{
    YOKE_TRY(preconditioner_allocate(sizeof **made,
                                     (struct preconditioner){apply_diagonal, .destroy = destroy}, made));
    YOKE_TRY(vector_create(solver->space, &(*made)->diagonal));
    return yoke_vector_fill((*made)->diagonal, solver->traits.diagonal_sign < 0 ? -1 : 1);
}
