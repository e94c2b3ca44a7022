/* Solves for equal finish times. With two devices and no fixed costs alpha = T_gpu / (T_cpu + T_gpu). */
#include <yoke/ratio.h>

#include <math.h>

/* The items that one worker gets through in `seconds`, in chunks as large as they may be. */
static double worker_capacity(const yoke_alpha_device *device, double seconds)
{
    double items = 0;
    if (device->max_items) {
        const double chunk_seconds = device->fixed_seconds + device->max_items * device->item_seconds;
        const double chunks = floor(seconds / chunk_seconds);
        items = chunks * device->max_items;
        seconds -= chunks * chunk_seconds;
    }
    return items + fmax(0, floor((seconds - device->fixed_seconds) / device->item_seconds));
}

static int64_t capacity(const yoke_alpha_device *device, double seconds, int64_t limit)
{
    double items = device->workers * worker_capacity(device, seconds);
    const double team_limit = (double)device->workers * device->team_items;
    if (device->workers > 1 && items < team_limit) {
        /* A team is one fast worker, which pays the fixed cost once. */
        const double speed = device->workers * (device->team_efficiency > 0 ? device->team_efficiency : 1);
        items = fmin(worker_capacity(device, speed * seconds), team_limit - 1);
    }
    return items < (double)limit ? (int64_t)items : limit;
}

static bool all_fit(const yoke_alpha_device *devices, int count, int64_t items, double seconds)
{
    for (int i = 0; i < count && items > 0; i++)
        items -= capacity(&devices[i], seconds, items);
    return items == 0;
}

static yoke_status check_devices(const yoke_alpha_device *devices, int count)
{
    bool any_worker = false;
    for (int i = 0; i < count; i++) {
        const yoke_alpha_device *device = &devices[i];
        if (!(device->item_seconds > 0 && device->fixed_seconds >= 0) ||
            !isfinite(device->item_seconds + device->fixed_seconds))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "device %d: %g s a chunk and %g s an item are not finite, positive costs", i,
                             device->fixed_seconds, device->item_seconds);
        if (device->workers < 0 || device->max_items < 0 || device->team_items < 0 ||
            !(device->team_efficiency >= 0 && device->team_efficiency <= 1))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "device %d: a count is negative, or the efficiency is not in 0..1", i);
        any_worker |= device->workers > 0;
    }
    return any_worker ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "no device has a worker");
}

yoke_status yoke_alpha_solve(const yoke_alpha_device *devices, int count, int64_t items, int64_t *shares,
                             double *finish_seconds)
{
    if (!devices || !shares || items < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a split needs devices, room for shares and 0 or more items");
    YOKE_TRY(check_devices(devices, count));

    /* Bisection: the items never fit in `early` and always fit in `late`. */
    double early = 0, late = items ? devices[0].item_seconds : 0;
    while (!all_fit(devices, count, items, late)) {
        early = late;
        late *= 4;
        if (isinf(late))
            return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "the finish time overflows");
    }
    for (int step = 0; step < 64 && late - early > 1e-12 * late; step++) {
        const double middle = (early + late) / 2;
        *(all_fit(devices, count, items, middle) ? &late : &early) = middle;
    }

    int64_t left = items;
    for (int i = 0; i < count; i++) {
        shares[i] = capacity(&devices[i], early, left);
        left -= shares[i];
    }
    for (int i = 0; i < count; i++) {
        const int64_t more = capacity(&devices[i], late, shares[i] + left) - shares[i];
        shares[i] += more;
        left -= more;
    }
    if (finish_seconds)
        *finish_seconds = late;
    return YOKE_OK;
}
