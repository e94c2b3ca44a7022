/* Cuts a space into blocks, and places the work on each. */
#include "cuts.h"

#include <inttypes.h>
#include <stdlib.h>

#define MIN_BLOCK_WORK 100000
#define MAX_BLOCK_ENTRIES 200000000
#define MAX_DOMAIN_ROWS 65536
/* The steps in which the ratio can move. */
#define SHARED_BLOCKS 16
/* A product's rough costs: reading its bytes, and starting it on a device, on the cores or on both. */
#define WORK_BYTES 9
#define CORE_BYTES_PER_SECOND 1e10
#define DEVICE_SECONDS 1e-5
#define CORES_SECONDS 3e-5
#define SHARING_SECONDS 3e-4

yoke_status space_create(struct engine *engine, yoke_space *sibling, const yoke_matrix_options *options,
                         yoke_space **created)
{
    yoke_space *space = *created = calloc(1, sizeof *space);
    if (space) {
        *space = (yoke_space){engine, 1,
                              .balance = sibling ? sibling->balance : calloc(1, sizeof(struct balance))};
        if (space->balance && space->balance->references++ == 0) {
            space->balance->fix_alpha = options->fix_alpha;
            space->balance->alpha = runtime_own_alpha(engine->runtime, options->alpha);
        }
    }
    return space && space->balance ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a space");
}

yoke_space *space_hold(yoke_space *space)
{
    space->references++;
    return space;
}

void space_drop(yoke_space *space)
{
    if (!space || --space->references > 0)
        return;
    for (int i = 0; i < YOKE_MAX_RESULTS; i++)
        vector_free(space->strip_results[i]);
    if (space->balance && --space->balance->references == 0) {
        yoke_split_destroy(space->balance->split);
        free(space->balance);
    }
    numbering_free(&space->numbering);
    host_release(space->domain_starts);
    free(space);
}

static double device_bytes_per_second(struct engine *engine)
{
    if (engine->context.device_bytes_per_second == 0) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &time_memory_codelet;
        task->cl_arg = &engine->context;
        task->where = runtime_where(engine->runtime) & ~STARPU_CPU;
        runtime_submit(engine->runtime, task);
        runtime_await(engine->runtime);
    }
    return engine->accelerators * engine->context.device_bytes_per_second;
}

/* The search can only move blocks, and cutting a space into them may cost more than the slower side gives. */
static void choose_sides(struct engine *engine, struct balance *balance, int64_t work)
{
    if (!balance->fix_alpha && engine->cores && engine->accelerators && !engine->emulates &&
        work >= 2 * MIN_BLOCK_WORK && !getenv("YOKE_SCHED_ALPHA")) {
        const double bytes = (double)work * WORK_BYTES, cores = engine->cores * CORE_BYTES_PER_SECOND;
        const double devices = device_bytes_per_second(engine);
        const double on_cores = CORES_SECONDS + bytes / cores, on_devices = DEVICE_SECONDS + bytes / devices;
        balance->fix_alpha = fmin(on_cores, on_devices) < SHARING_SECONDS + bytes / (cores + devices);
        balance->alpha = on_cores < on_devices;
        /* Blocks that do not fit would cross the bus in every product. */
        if (bytes > (double)engine->device_bytes * engine->accelerators)
            balance->fix_alpha = true, balance->alpha = 1;
    }
    balance->is_batched =
        engine->accelerators == 1 && (!engine->cores || (balance->fix_alpha && balance->alpha == 0));
}

bool space_uses_devices(const yoke_space *space)
{
    return space->engine->accelerators && !(space->balance->fix_alpha && space->balance->alpha == 1);
}

static int64_t wanted_blocks(const yoke_space *space, int64_t work)
{
    const struct engine *engine = space->engine;
    const struct balance *balance = space->balance;
    const bool uses_cores = engine->cores && !(balance->fix_alpha && balance->alpha == 0);
    const bool uses_devices = space_uses_devices(space);
    if (uses_cores && uses_devices && balance->fix_alpha && balance->items == 0)
        return SHARED_BLOCKS; /* the ratio that was asked for, however small the first space is */
    const int64_t useful = uses_cores && uses_devices
                               ? larger(SHARED_BLOCKS, 2 * (engine->cores + engine->accelerators))
                           : uses_cores ? engine->cores
                                        : engine->accelerators;
    const int64_t worthwhile = work / MIN_BLOCK_WORK;
    return uses_cores && worthwhile < 2 ? 0 : larger(1, smaller(useful, worthwhile));
}

/* Blocks and domains must nest, and the number of domains is a power of two. */
static int64_t nested_blocks(const yoke_space *space, int64_t wanted, int64_t domains, int64_t most)
{
    if (wanted >= domains && domains <= MAX_BLOCKS / 2) {
        /* Only a core can solve with a domain that spans several blocks. */
        const int64_t each = space->engine->cores ? divide_up(smaller(wanted, MAX_BLOCKS / 2), domains) : 1;
        return domains * larger(1, smaller(each, most / domains));
    }
    int64_t blocks = 1;
    while (blocks < domains && 2 * blocks < MAX_BLOCKS && blocks % wanted != 0 && blocks < 4 * wanted)
        blocks *= 2;
    return blocks;
}

static yoke_status start_balance(yoke_space *space, struct space_shape shape)
{
    struct balance *balance = space->balance;
    balance->items = larger(1, space->block_count);
    if (!space->engine->accelerators && !balance->fix_alpha)
        return YOKE_OK;
    char name[80];
    snprintf(name, sizeof name, "sparse-%" PRId64 "-rows-%" PRId64 "-entries", shape.count, shape.entries);
    const yoke_split_options options = {.method = YOKE_SPLIT_TABU,
                                        .fix_alpha = balance->fix_alpha,
                                        .alpha = balance->alpha,
                                        .where = runtime_where(space->engine->runtime)};
    YOKE_TRY(yoke_split_create(name, &options, &balance->split));
    return balance_turn(balance, false);
}

yoke_status space_cut(yoke_space *space, struct space_shape shape)
{
    const int64_t inner_rows =
        shape.inner_count < shape.count ? shape.inner_count / STRIP_ROWS * STRIP_ROWS : shape.count;
    SCOPED_CUTS inner = {0}, interface = {0};
    YOKE_TRY(cuts_create(&shape, (struct range){0, inner_rows}, &inner));
    YOKE_TRY(cuts_create(&shape, (struct range){inner_rows, shape.count - inner_rows}, &interface));
    const int64_t domains = cuts_parts_for(&inner, MAX_DOMAIN_ROWS);
    const int64_t interface_domains = cuts_parts_for(&interface, MAX_DOMAIN_ROWS);
    YOKE_TRY(ALLOCATE(space->domain_starts, domains + interface_domains));
    space->domain_starts[0] = 0;
    space->domain_count = cuts_make(&inner, domains, space->domain_starts + 1);
    space->domain_count +=
        cuts_make(&interface, interface_domains, space->domain_starts + 1 + space->domain_count);

    const int64_t work = shape.entries + ROW_WORK * shape.count;
    if (space->balance->items == 0)
        choose_sides(space->engine, space->balance, work);
    const int64_t wanted = wanted_blocks(space, work);
    space->count = shape.count;
    space->is_small = wanted == 0 || shape.count == 0;
    const int64_t blocks = nested_blocks(space, larger(wanted, 1 + shape.entries / MAX_BLOCK_ENTRIES),
                                         domains, inner.most_parts);
    space->block_count = cuts_make(&inner, blocks, space->block_starts + 1);
    space->block_count += cuts_make(&interface, 1, space->block_starts + 1 + space->block_count);
    return space->balance->items == 0 ? start_balance(space, shape) : YOKE_OK;
}

int space_block_of(const yoke_space *space, int64_t index)
{
    return range_holding(space->block_starts, space->block_count, index);
}

yoke_status balance_turn(struct balance *balance, bool learn)
{
    if (!balance->split)
        return YOKE_OK;
    if (learn)
        yoke_split_finish(balance->split);
    return yoke_split_plan(balance->split, balance->items, &balance->chunks, &balance->chunk_count);
}

/* Every space is shared in the same proportions, so a coarse level follows the fine rows that it came from.
 */
static const yoke_chunk *chunk_of(const yoke_space *space, int block)
{
    const struct balance *balance = space->balance;
    const int64_t item = (2 * block + 1) * balance->items / (2 * space->block_count);
    const yoke_chunk *chunk = balance->chunks;
    while (item < chunk->first || item >= chunk->first + chunk->count)
        chunk++;
    return chunk;
}

yoke_status space_run(yoke_space *space, int block, const char *name, struct starpu_codelet *codelet,
                      void *job, size_t job_bytes, const struct uses *uses)
{
    struct engine *engine = space->engine;
    if (space->is_small) {
        run_directly(engine, codelet, job, uses);
        return YOKE_OK;
    }
    if (uses_bytes(uses) > engine->device_bytes) {
        /* Recorded, not returned, so that this rank still sends its messages. */
        if (!engine->cores) {
            failure_record(&engine->context.failure,
                           YOKE_FAIL(YOKE_ERROR_SYSTEM,
                                     "%s needs %.3g MB at once, and the device has %.3g MB: use the CPUs too",
                                     name, 1e-6 * uses_bytes(uses), 1e-6 * engine->device_bytes));
            return YOKE_OK;
        }
        block = NO_BLOCK;
    }
    if (space->balance->is_batched && uses->count <= MAX_STEP_BUFFERS &&
        (block >= 0 || codelet == &total_codelet))
        return batch_add(engine, name, codelet, job, job_bytes, uses);
    engine_flush(engine);
    struct starpu_task *task = make_task(codelet, job, job_bytes, uses);
    if (!task)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a task");
    task->name = name;
    task->where = block < 0 && engine->cores ? STARPU_CPU : runtime_where(engine->runtime);
    yoke_task_prefer_core(task, block, space->block_count);
    if (block >= 0 && space->balance->split)
        yoke_split_tag(space->balance->split, chunk_of(space, block), task);
    return runtime_submit(engine->runtime, task);
}

int64_t yoke_space_count(const yoke_space *space)
{
    return own_range(space->engine->comm, space->numbering.caller_ranges).count;
}

int yoke_space_block_count(const yoke_space *space)
{
    return space->block_count;
}

yoke_status yoke_space_rebalance(yoke_space *space)
{
    yoke_runtime *runtime = space->engine->runtime;
    YOKE_TRY(yoke_runtime_begin(runtime));
    runtime_await(runtime);
    const yoke_status status = balance_turn(space->balance, true);
    yoke_runtime_end(runtime);
    return status;
}
