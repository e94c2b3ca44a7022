/* The target for a flow's checkpoint, which is loaded and then stepped from. */
#include "tests/fuzz/target.h"

#include "apps/flow/checkpoint.h"
#include "apps/shared.h"

static yoke_status restart(struct flow *flow, const char *path)
{
    YOKE_TRY(checkpoint_read(flow, path));
    const struct clock before = flow->clock;
    holds(before.time >= 0 && before.steps >= 0 && isfinite(before.time + before.steps));
    /* The fields may be such that the flow blows up, but a step that is taken leads forward. */
    if (flow_resume(flow) == YOKE_OK && before.time < 2 && flow_step(flow, 2) == YOKE_OK)
        holds(flow->clock.time > before.time);
    return YOKE_OK;
}

yoke_status read_flow_checkpoint(const char *path)
{
    struct flow_case cavity;
    yoke_mesh *mesh;
    struct flow flow = {.algebra.runtime = shared_runtime()};
    holds(flow_case_read(format_path("%s/tests/fuzz/seeds/cavity.ini", getenv("YOKE_SOURCE_DIR")).text,
                         &cavity) == YOKE_OK &&
          flow_case_make_mesh(&cavity, &mesh) == YOKE_OK && yoke_runtime_begin(shared_runtime()) == YOKE_OK &&
          flow_create(&flow, &cavity, mesh, NAN) == YOKE_OK);
    const yoke_status status = restart(&flow, path);
    yoke_runtime_end(shared_runtime());
    algebra_free(&flow.algebra);
    yoke_mesh_free(mesh);
    flow_case_free(&cavity);
    return status;
}

static uint64_t add_word(uint64_t sum, uint64_t word)
{
    return (sum ^ sum >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

void mend_flow_checkpoint(char *bytes, size_t size)
{
    set_last_word(bytes, size, sum_all_but_last_word(bytes, size, add_word));
}
