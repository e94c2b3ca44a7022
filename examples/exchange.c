/* A plain StarPU program that sums its gradients over the ranks with Yoke: mpirun -n 2 exchange
 * It fits a series of cosines to f(x) = x by gradient descent, and each rank has its own share of the points.
 */
#include <yoke/yoke.h>

#include <math.h>
#include <starpu.h>

enum { POINTS = 512, LAYERS = 4, WIDTH = 8, STEPS = 30 };

static int rank, ranks;
static float weights[LAYERS][WIDTH], gradients[LAYERS][WIDTH], errors[POINTS];
static starpu_data_handle_t gradient_handles[LAYERS];
static int layer_numbers[LAYERS] = {0, 1, 2, 3};
static yoke_exchange *exchange;

static float position(int point)
{
    return ((float)point + 0.5F) / POINTS;
}

static float cosine(int layer, int unit, int point)
{
    return cosf((float)M_PI * (float)(layer * WIDTH + unit) * position(point));
}

static void forward(void)
{
    for (int point = rank; point < POINTS; point += ranks) {
        errors[point] = -position(point);
        for (int layer = 0; layer < LAYERS; layer++)
            for (int unit = 0; unit < WIDTH; unit++)
                errors[point] += weights[layer][unit] * cosine(layer, unit, point);
    }
}

static void find_gradient(void *buffers[], void *layer)
{
    float *gradient = (float *)STARPU_VECTOR_GET_PTR(buffers[0]);
    for (int unit = 0; unit < WIDTH; unit++) {
        gradient[unit] = 0;
        for (int point = rank; point < POINTS; point += ranks)
            gradient[unit] += errors[point] * cosine(*(int *)layer, unit, point) / POINTS;
    }
}

static struct starpu_codelet backward = {.cpu_funcs = {find_gradient}, .nbuffers = 1, .modes = {STARPU_W}};

/* StarPU calls this once the gradient is in host memory, wherever it was computed. */
static void hand_over(void *layer)
{
    yoke_exchange_ready(exchange, *(int *)layer);
}

static yoke_status submit_layer(int layer)
{
    struct starpu_task *task = starpu_task_build(&backward, STARPU_W, gradient_handles[layer], 0);
    task->cl_arg = &layer_numbers[layer];
    YOKE_TRY(yoke_exchange_tag(exchange, layer, task));
    if (starpu_task_submit(task) != 0)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no worker can find a gradient");
    starpu_data_acquire_cb(gradient_handles[layer], STARPU_RW, hand_over, &layer_numbers[layer]);
    return YOKE_OK;
}

static yoke_status step(void)
{
    forward();
    YOKE_TRY(yoke_exchange_begin(exchange));
    for (int layer = 0; layer < LAYERS; layer++)
        YOKE_TRY(submit_layer(layer));
    YOKE_TRY(yoke_exchange_finish(exchange));
    for (int layer = 0; layer < LAYERS; layer++) {
        for (int unit = 0; unit < WIDTH; unit++)
            weights[layer][unit] -= gradients[layer][unit];
        starpu_data_release(gradient_handles[layer]);
    }
    return YOKE_OK;
}

static yoke_status train(yoke_runtime *runtime)
{
    rank = yoke_runtime_rank(runtime, &ranks);
    yoke_exchange_layer layers[LAYERS];
    for (int layer = 0; layer < LAYERS; layer++) {
        layers[layer] = (yoke_exchange_layer){gradients[layer], WIDTH};
        starpu_vector_data_register(&gradient_handles[layer], STARPU_MAIN_RAM, (uintptr_t)gradients[layer],
                                    WIDTH, sizeof(float));
    }
    YOKE_TRY(yoke_exchange_create(runtime, layers, LAYERS, NULL, &exchange));
    for (int i = 0; i < STEPS; i++)
        YOKE_TRY(step());
    if (rank == 0)
        printf("The series begins %.4f %+.4f cos(pi x); exactly, 1/2 - 4/pi^2 cos(pi x).\n"
               "Ranks: %d. Messages in the last step: %ld.\n",
               weights[0][0], weights[0][1], ranks, (long)yoke_exchange_get_report(exchange)->messages);
    for (int layer = 0; layer < LAYERS; layer++)
        starpu_data_unregister(gradient_handles[layer]);
    return YOKE_OK;
}

int main(void)
{
    if (starpu_init(NULL) != 0)
        return YOKE_ERROR_SYSTEM;
    yoke_runtime *runtime = NULL; /* it attaches to the StarPU that is running */
    yoke_status status = yoke_runtime_create(&(yoke_runtime_options){.join_launcher = true}, &runtime);
    if (status == YOKE_OK)
        status = train(runtime);
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_exchange_destroy(exchange);
    yoke_runtime_destroy(runtime);
    starpu_shutdown();
    return status;
}
