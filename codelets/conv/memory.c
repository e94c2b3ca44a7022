/* Floats in the host's memory or an accelerator's, and arrays that have a copy in each. */
#include "memory.h"

#include "codelets/host_memory.h"

#include <string.h>

yoke_status buffer_reserve(struct accelerator *accelerator, struct buffer *buffer, int64_t floats)
{
    if (floats <= buffer->floats)
        return YOKE_OK;
    buffer_free(accelerator, buffer);
    const size_t bytes = floats * sizeof(float);
    YOKE_TRY(accelerator ? accelerator->driver->allocate(accelerator, bytes, &buffer->values)
                         : host_allocate(bytes, &buffer->values));
    buffer->floats = floats;
    return YOKE_OK;
}

void buffer_free(struct accelerator *accelerator, struct buffer *buffer)
{
    if (buffer->floats > 0)
        (accelerator ? accelerator->driver->release : host_release)(buffer->values);
    *buffer = (struct buffer){0};
}

yoke_status buffer_upload(struct accelerator *accelerator, struct buffer *buffer, const float *values,
                          int64_t floats)
{
    YOKE_TRY(buffer_reserve(accelerator, buffer, floats));
    return accelerator->driver->upload(accelerator, buffer->values, values, floats * sizeof *values);
}

yoke_status device_download(struct accelerator *accelerator, struct floats from, int64_t floats, float *to)
{
    return accelerator->driver->download(accelerator, to, from.buffer, from.offset * sizeof *to,
                                         floats * sizeof *to);
}

yoke_status device_wait(struct accelerator *accelerator)
{
    return accelerator ? accelerator->driver->wait(accelerator) : YOKE_OK;
}

yoke_status mirror_create(struct mirror *mirror, int64_t floats)
{
    *mirror = (struct mirror){floats, .is_current[HOST] = true};
    YOKE_TRY(buffer_reserve(NULL, &mirror->copies[HOST], floats));
    memset(on_host(mirror), 0, floats * sizeof(float));
    return YOKE_OK;
}

void mirror_written(struct mirror *mirror, int place)
{
    memset(mirror->is_current, 0, sizeof mirror->is_current);
    mirror->is_current[place] = true;
}

yoke_status mirror_upload(struct mirror *mirror, int place, struct accelerator *accelerator)
{
    if (mirror->is_current[place])
        return YOKE_OK;
    YOKE_TRY(buffer_upload(accelerator, &mirror->copies[place], on_host(mirror), mirror->floats));
    mirror->is_current[place] = true;
    return YOKE_OK;
}

yoke_status mirror_download(struct mirror *mirror, int place, struct accelerator *accelerator)
{
    if (!mirror->is_current[place] || mirror->is_current[HOST])
        return YOKE_OK;
    YOKE_TRY(device_download(accelerator, (struct floats){mirror->copies[place].values, 0}, mirror->floats,
                             on_host(mirror)));
    mirror->is_current[HOST] = true;
    return YOKE_OK;
}

void twins_advance(struct twins *twins, int written_place)
{
    *twins = (struct twins){twins->next, twins->now};
    mirror_written(&twins->now, written_place);
}
