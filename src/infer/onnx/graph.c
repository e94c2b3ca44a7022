/* Opens a model for the CPU. One rank of a node has ONNX Runtime save large weights as it has packed them,
 * and all its ranks map that file, which is then removed. */
#include "graph.h"

#include "file.h"

#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_SHARED_BYTES = 8 << 20 };
#define PREPARED_GRAPH "graph.onnx"

/* What the first rank of a node tells the others. */
struct offer {
    char folder[256]; /* empty if there is nothing to share */
    dev_t device;
    ino_t inode; /* of the model's file */
    int64_t freed_batch, weight_bytes;
};

struct offered_path {
    char text[sizeof(struct offer) + 32];
};

static struct offered_path offered_path(const struct offer *offer, const char *name)
{
    struct offered_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", offer->folder, name);
    return path;
}

yoke_status onnx_graph_lay_out(struct onnx_graph *graph, const yoke_shape *inputs)
{
    struct onnx_layout layout = {0};
    bool known = graph->has_layout;
    for (int port = 0; port < graph->session.input_count; port++) {
        layout.samples[port] = inputs[port];
        known = known && onnx_same_shape(&inputs[port], &graph->layout.samples[port]);
    }
    if (known)
        return YOKE_OK;
    YOKE_TRY(onnx_trial_measure(&graph->session, &layout));
    if (!graph->has_layout)
        YOKE_TRY(onnx_trial_independence(&graph->session, &layout));
    graph->layout = layout;
    graph->has_layout = true;
    return YOKE_OK;
}

/* With free sizes, the trials wait for the first call's shapes: the graph may not take any that Yoke makes
 * up. */
static yoke_status open_and_try(const struct onnx_source *source, struct onnx_graph *graph)
{
    *graph = (struct onnx_graph){.freed_batch = source->freed_batch};
    YOKE_TRY(onnx_session_open(source, &graph->session));
    yoke_shape inputs[YOKE_MAX_PORTS];
    for (int port = 0; port < graph->session.input_count; port++) {
        inputs[port] = graph->session.ports[port].sample;
        for (int axis = 0; axis < inputs[port].rank; axis++)
            if (inputs[port].size[axis] == YOKE_ANY_SIZE)
                return YOKE_OK;
    }
    return onnx_graph_lay_out(graph, inputs);
}

/* Small fixed batches are slow, and large ones overflow the cache. If the edit fails, the graph stays as it
 * is. */
static void try_freed_batch(const char *path, struct onnx_graph *graph)
{
    struct onnx_graph freed;
    bool good = open_and_try(&(struct onnx_source){path, .freed_batch = graph->session.fixed_batch},
                             &freed) == YOKE_OK &&
                freed.has_layout && !freed.session.fixed_batch &&
                freed.session.port_count == graph->session.port_count;
    for (int port = 0; good && port < freed.session.port_count; port++)
        good = onnx_same_shape(&freed.layout.samples[port], &graph->layout.samples[port]);
    good = good && onnx_trial_agreement(&graph->session, &graph->layout, &freed.session) == YOKE_OK;
    onnx_session_close(good ? &graph->session : &freed.session);
    if (good)
        *graph = freed;
}

static yoke_status open_alone(const char *path, struct onnx_graph *graph)
{
    struct onnx_file file;
    yoke_status status = onnx_file_open(path, &file);
    const int64_t weight_bytes = status == YOKE_OK ? onnx_file_weight_bytes(&file) : 0;
    onnx_file_close(&file);
    YOKE_TRY(status);
    status = onnx_library_load();
    if (status == YOKE_OK)
        status = open_and_try(&(struct onnx_source){.path = path}, graph);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "%s: %s", path, yoke_error_message());
    if (graph->has_layout && graph->session.fixed_batch)
        try_freed_batch(path, graph);
    graph->weight_bytes = weight_bytes;
    return YOKE_OK;
}

static void withdraw(struct offer *offer)
{
    if (!*offer->folder)
        return;
    unlink(offered_path(offer, PREPARED_GRAPH).text);
    unlink(offered_path(offer, ONNX_PREPARED_WEIGHTS).text);
    rmdir(offer->folder);
    *offer->folder = '\0';
}

/* If this cannot be done, as on a full disk, each rank keeps weights of its own. */
static void prepare_offer(const char *path, struct onnx_graph *graph, struct offer *offer)
{
    const char *temporary = getenv("TMPDIR");
    struct stat file;
    snprintf(offer->folder, sizeof offer->folder, "%s/yoke-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    if (stat(path, &file) != 0 || !mkdtemp(offer->folder)) {
        *offer->folder = '\0';
        return;
    }
    offer->device = file.st_dev;
    offer->inode = file.st_ino;
    offer->freed_batch = graph->freed_batch;
    offer->weight_bytes = graph->weight_bytes;
    onnx_session_close(&graph->session);
    const struct offered_path prepared = offered_path(offer, PREPARED_GRAPH);
    if (onnx_session_open(&(struct onnx_source){path, graph->freed_batch, .prepared_path = prepared.text},
                          &graph->session) != YOKE_OK)
        withdraw(offer);
    onnx_session_close(&graph->session);
}

static bool accept_offer(const char *path, const struct offer *offer, struct onnx_graph *graph)
{
    struct stat file;
    if (!*offer->folder || stat(path, &file) != 0 || file.st_dev != offer->device ||
        file.st_ino != offer->inode || onnx_library_load() != YOKE_OK)
        return false;
    const struct offered_path prepared = offered_path(offer, PREPARED_GRAPH);
    if (open_and_try(&(struct onnx_source){prepared.text, .prepared = true}, graph) != YOKE_OK) {
        onnx_session_close(&graph->session);
        return false;
    }
    graph->freed_batch = offer->freed_batch;
    graph->weight_bytes = offer->weight_bytes;
    return true;
}

static yoke_status open_on_node(struct comm *comm, const char *path, struct offer *mine, struct offer *all,
                                struct onnx_graph *graph)
{
    if (comm->node_rank == 0) {
        YOKE_TRY(open_alone(path, graph));
        if (comm->node_size > 1 && graph->weight_bytes >= LEAST_SHARED_BYTES)
            prepare_offer(path, graph, mine);
    }
    YOKE_TRY(comm_gather_node(comm, mine, sizeof *mine, all));
    if (!graph->session.handle && !accept_offer(path, &all[0], graph))
        YOKE_TRY(open_alone(path, graph));
    return comm_gather_node(comm, mine, sizeof *mine, all); /* now all have mapped the weights */
}

yoke_status onnx_graph_open(struct comm *comm, const char *path, struct onnx_graph *graph)
{
    *graph = (struct onnx_graph){0};
    struct offer mine = {0}, *all = calloc(comm->node_size, sizeof *all);
    const yoke_status status = all ? open_on_node(comm, path, &mine, all, graph)
                                   : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a model");
    withdraw(&mine);
    free(all);
    /* Parsing and packing leave the heap with as much again as the weights. */
    if (graph->weight_bytes >= LEAST_SHARED_BYTES)
        malloc_trim(0);
    return status;
}
