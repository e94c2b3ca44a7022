/* Carries the first failure among many tasks back to the thread that waits for them. */
#ifndef YOKE_CODELETS_FAILURE_H
#define YOKE_CODELETS_FAILURE_H

#include <yoke/status.h>

#include <stdatomic.h>
#include <stdio.h>

struct failure {
    _Atomic yoke_status status;
    char message[2048];
};

static inline void failure_record(struct failure *failure, yoke_status status)
{
    yoke_status none = YOKE_OK;
    if (status != YOKE_OK && atomic_compare_exchange_strong(&failure->status, &none, status))
        snprintf(failure->message, sizeof failure->message, "%s", yoke_error_message());
}

/* Call it once the tasks are done. */
static inline yoke_status failure_report(const struct failure *failure)
{
    const yoke_status status = failure->status;
    return status == YOKE_OK ? YOKE_OK : YOKE_FAIL(status, "%s", failure->message);
}

#endif
